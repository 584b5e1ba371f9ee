/** The {@code sqlserver_cdc} source, and its start-up checks. */
@NullMarked
package espelho.source.sqlserver;

import org.jspecify.annotations.NullMarked;
