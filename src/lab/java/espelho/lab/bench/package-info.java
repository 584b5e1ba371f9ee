/**
 * The streaming benchmark ({@code scripts/bench}): times Espelho against a stock Flink JDBC job and
 * against the limit of one PostgreSQL connection.
 */
package espelho.lab.bench;
