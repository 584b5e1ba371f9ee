/** Reads and edits the pipeline file, and reports its problems by line. */
@NullMarked
package espelho.config.yaml;

import org.jspecify.annotations.NullMarked;
