/** Reads table definitions from PostgreSQL's catalog, and binds the mapping to them. */
@NullMarked
package espelho.connector.postgres.catalog;

import org.jspecify.annotations.NullMarked;
