/** Connections to PostgreSQL, advisory locks, and what each error means. */
@NullMarked
package espelho.connector.postgres.session;

import org.jspecify.annotations.NullMarked;
