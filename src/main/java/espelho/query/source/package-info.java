/** The databases that are read by query: their connections, watermarks and SQL dialects. */
@NullMarked
package espelho.query.source;

import org.jspecify.annotations.NullMarked;
