/** Reads table definitions from PostgreSQL's catalog. */
@NullMarked
package espelho.connector.postgres.catalog;

import org.jspecify.annotations.NullMarked;
