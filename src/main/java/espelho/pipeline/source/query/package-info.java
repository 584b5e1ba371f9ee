/** The source type {@code query}: its settings and its wiring. */
@NullMarked
package espelho.pipeline.source.query;

import org.jspecify.annotations.NullMarked;
