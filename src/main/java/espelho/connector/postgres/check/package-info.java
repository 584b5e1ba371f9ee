/** The start-up checks of a PostgreSQL target. */
@NullMarked
package espelho.connector.postgres.check;

import org.jspecify.annotations.NullMarked;
