/** Reads JSON messages. */
@NullMarked
package espelho.encode.json;

import org.jspecify.annotations.NullMarked;
