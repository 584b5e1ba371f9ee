/** Reads tables as snapshot chunks, and change tables as whole transactions. */
@NullMarked
package espelho.source.sqlserver.reader;

import org.jspecify.annotations.NullMarked;
