/** The byte output that encoders write to, and the error for a value that they refuse. */
@NullMarked
package espelho.encode.bytes;

import org.jspecify.annotations.NullMarked;
