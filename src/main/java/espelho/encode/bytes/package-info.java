/** Byte buffers, UTF-8, and the exceptions for rejected values and messages. */
@NullMarked
package espelho.encode.bytes;

import org.jspecify.annotations.NullMarked;
