package espelho.connector.postgres.catalog;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Set;

/** Recognizes TimescaleDB's hypertables, which PostgreSQL's own catalog shows as plain tables. */
final class TimescaleCatalog {
  /**
   * TimescaleDB lets every role read this table, which lists a hypertable before it has a chunk.
   */
  static final TableName HYPERTABLES = new TableName("_timescaledb_catalog", "hypertable");

  private static final String READABLE =
      """
      pg_class where oid = ?::oid
        and has_schema_privilege(relnamespace, 'USAGE') and has_table_privilege(oid, 'SELECT')
      """;

  private static final String LISTED =
      """
      select c.oid from _timescaledb_catalog.hypertable h
      join pg_namespace n on n.nspname = h.schema_name
      join pg_class c on c.relnamespace = n.oid and c.relname = h.table_name
      """;

  /**
   * If that grant was revoked: tables with a chunk, or with the trigger of releases before 2.23.
   */
  private static final String EVIDENT =
      """
      select inhparent from pg_inherits join pg_class chunk on chunk.oid = inhrelid
      where chunk.relname ~ '_[0-9]+_chunk$'
      union select tgrelid from pg_trigger where tgname = 'ts_insert_blocker'
      """;

  private TimescaleCatalog() {}

  /** The oids of all hypertables, given that of {@link #HYPERTABLES}. */
  static Set<Long> hypertables(PostgresSession session, long catalogOid) throws SQLException {
    String sql = session.exists(READABLE, catalogOid) ? LISTED : EVIDENT;
    return Set.copyOf(session.query(sql, row -> row.getLong(1)));
  }
}
