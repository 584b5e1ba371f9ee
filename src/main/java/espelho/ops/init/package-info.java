/** Generates a pipeline's {@code tables} and the target's DDL from the source's catalog. */
@NullMarked
package espelho.ops.init;

import org.jspecify.annotations.NullMarked;
