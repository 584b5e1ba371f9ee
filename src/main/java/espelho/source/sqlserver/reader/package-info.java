/** Turns tables and change tables into snapshot chunks and whole transactions. */
@NullMarked
package espelho.source.sqlserver.reader;

import org.jspecify.annotations.NullMarked;
