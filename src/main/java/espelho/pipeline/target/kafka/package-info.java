/** The target type {@code kafka}: its settings and its wiring. */
@NullMarked
package espelho.pipeline.target.kafka;

import org.jspecify.annotations.NullMarked;
