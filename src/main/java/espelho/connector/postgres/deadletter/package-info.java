/** The {@code dead_letters} table: storing, listing and replaying rejected rows. */
@NullMarked
package espelho.connector.postgres.deadletter;

import org.jspecify.annotations.NullMarked;
