/**
 * The interfaces that each type of source and target implements. The implementations are in the
 * packages below {@code source} and {@code sink}, and {@code registry} lists them.
 */
@NullMarked
package espelho.pipeline;

import org.jspecify.annotations.NullMarked;
