/** The start-up checks of a PostgreSQL target, which also bind the mappings to its tables. */
@NullMarked
package espelho.connector.postgres.check;

import org.jspecify.annotations.NullMarked;
