/** The target type {@code kafka}: its settings and its wiring. */
@NullMarked
package espelho.pipeline.sink.kafka;

import org.jspecify.annotations.NullMarked;
