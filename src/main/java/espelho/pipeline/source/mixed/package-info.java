/** A change stream that also has tables with {@code read: query}. */
@NullMarked
package espelho.pipeline.source.mixed;

import org.jspecify.annotations.NullMarked;
