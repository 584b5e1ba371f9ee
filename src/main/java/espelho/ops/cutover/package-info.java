/** Readies the target to be written by the application itself. */
@NullMarked
package espelho.ops.cutover;

import org.jspecify.annotations.NullMarked;
