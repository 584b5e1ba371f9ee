/** Connections to PostgreSQL, advisory locks, and the classification of errors. */
@NullMarked
package espelho.connector.postgres.session;

import org.jspecify.annotations.NullMarked;
