/** A query source's control tables, and the SQL that checks and publishes staged rows. */
@NullMarked
package espelho.query.store;

import org.jspecify.annotations.NullMarked;
