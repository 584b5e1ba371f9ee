/** The source type {@code kafka}: its settings and its wiring. */
@NullMarked
package espelho.pipeline.source.kafka;

import org.jspecify.annotations.NullMarked;
