/** The target type {@code postgres}: its settings and its wiring. */
@NullMarked
package espelho.pipeline.sink.postgres;

import org.jspecify.annotations.NullMarked;
