/** Writes batches to PostgreSQL tables: loads, upserts, deletes and staged merges. */
@NullMarked
package espelho.connector.postgres.write;

import org.jspecify.annotations.NullMarked;
