/** The source type {@code sqlserver_cdc}: its settings and its wiring. */
@NullMarked
package espelho.pipeline.source.sqlserver;

import org.jspecify.annotations.NullMarked;
