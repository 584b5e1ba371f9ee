/** Buffers each table's changes between two checkpoint barriers, one image per key, as batches. */
@NullMarked
package espelho.buffer;

import org.jspecify.annotations.NullMarked;
