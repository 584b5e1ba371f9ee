/**
 * The database that is read by query: its tables, its marks, and the SQL that reads a part of one.
 */
@NullMarked
package espelho.query.source;

import org.jspecify.annotations.NullMarked;
