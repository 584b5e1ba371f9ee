/** The files of a pipeline in {@code state_dir}. */
@NullMarked
package espelho.state.directory;

import org.jspecify.annotations.NullMarked;
