/** Encodes source rows into PostgreSQL's binary format and a canonical key. */
@NullMarked
package espelho.encode;

import org.jspecify.annotations.NullMarked;
