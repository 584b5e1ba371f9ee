/**
 * Every use of Flink CDC 3.2.0's internals. Each subclass names the upstream fault that it avoids.
 * {@code ConnectorFixesIT} reproduces those faults, and {@code UpstreamContractTest} pins the
 * upstream behaviour that the subclasses rely on.
 */
@NullMarked
package espelho.source.sqlserver.cdc;

import org.jspecify.annotations.NullMarked;
