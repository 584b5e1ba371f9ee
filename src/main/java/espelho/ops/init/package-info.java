/** Writes a pipeline's {@code tables} and the target's DDL from the source's catalogue. */
@NullMarked
package espelho.ops.init;

import org.jspecify.annotations.NullMarked;
