/** Subclasses of Flink CDC 3.2.0, each naming the upstream fault that it answers. */
@NullMarked
package espelho.source.sqlserver.cdc;

import org.jspecify.annotations.NullMarked;
