/** The list of source and target types, and the reader of pipeline files that uses it. */
@NullMarked
package espelho.pipeline.registry;

import org.jspecify.annotations.NullMarked;
