/** One writer for each PostgreSQL type. */
@NullMarked
package espelho.encode.value;

import org.jspecify.annotations.NullMarked;
