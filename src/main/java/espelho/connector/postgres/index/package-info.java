/** {@code rebuild_indexes}: dropping secondary indexes for a load, and building them after it. */
@NullMarked
package espelho.connector.postgres.index;

import org.jspecify.annotations.NullMarked;
