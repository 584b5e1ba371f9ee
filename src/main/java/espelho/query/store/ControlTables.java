package espelho.query.store;

import espelho.connector.postgres.control.ControlSchema;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;

/**
 * The control tables of query sources, which hold watermarks, runs and quarantined rows.
 *
 * @param name the {@code control_schema}
 */
public record ControlTables(String name) {
  private static final int FORMAT = 1;

  private static final String FORMAT_TABLE = "ctrl_ingestion_format";
  private static final String[] NAMES = {
    FORMAT_TABLE,
    "ctrl_ingestion_state",
    "ctrl_ingestion_runs",
    "ctrl_ingestion_quarantine",
    LoadRecordTable.NAME,
    LoadedMasksTable.NAME
  };

  /** The roles that share the control tables. */
  private static final String GRANTEES =
      """
      select distinct case grantee when 0 then 'public' else grantee::pg_catalog.regrole::text end
      from pg_catalog.pg_class, pg_catalog.aclexplode(coalesce(relacl, pg_catalog.acldefault('r', relowner)))
      where oid = ?::pg_catalog.regclass and privilege_type = 'INSERT'
      """;

  private static final String TABLES =
      """
      create table %1$s.ctrl_ingestion_format (version int not null);
      insert into %1$s.ctrl_ingestion_format values (%2$s);
      create table %1$s.ctrl_ingestion_state (
        target_table text primary key, pipeline text not null, suffix text not null,
        definition text not null, columns text[] not null,
        watermark_columns text[] not null, watermark_types text[] not null, watermark_values text[],
        run_id uuid not null, updated_at timestamptz not null);
      create table %1$s.ctrl_ingestion_runs (
        run_id uuid primary key, parent_run_id uuid, pipeline text not null, target_table text not null,
        kind text not null, idempotency_key text not null, status text not null,
        window_label text, window_start timestamptz, window_end timestamptz, lower_bound text[], upper_bound text[],
        rows_read bigint not null, rows_deduplicated bigint not null, rows_quarantined bigint not null,
        rows_inserted bigint not null, rows_updated bigint not null, rows_deleted bigint not null,
        warnings text[] not null, error text, started_at timestamptz not null, finished_at timestamptz);
      create index on %1$s.ctrl_ingestion_runs (idempotency_key) where window_label is not null;
      create index on %1$s.ctrl_ingestion_runs (target_table) where status = 'running';
      create table %1$s.ctrl_ingestion_quarantine (
        quarantine_id bigint generated always as identity primary key, target_table text not null,
        run_id uuid not null, reason text not null, row_data jsonb not null, quarantined_at timestamptz not null);
      create index on %1$s.ctrl_ingestion_quarantine (target_table)
      """;

  /** Reports missing privileges, and returns whether the tables exist and can be read. */
  public boolean check(PostgresSession session, CheckFindings findings) throws SQLException {
    ControlSchema schema = ControlSchema.inspect(session, name, ControlSchema.READ_WRITE, NAMES);
    boolean writable =
        (schema.exists() || !schema.mayCreate())
            && schema.checkWritable("A query source", findings);
    for (String table : schema.deniedTables()) {
      findings.problem(
          "The role %s may not read and write the control tables in %s."
              .formatted(schema.role(), name),
          "Run: " + schema.grantOnTables(ControlSchema.READ_WRITE, table));
    }
    if (!writable || !schema.deniedTables().isEmpty() || !schema.tables().contains(FORMAT_TABLE)) {
      return false;
    }
    List<Integer> versions =
        session.query("select version from " + table(FORMAT_TABLE), row -> row.getInt(1));
    if (!versions.equals(List.of(FORMAT))) {
      findings.problem(
          "The control tables in %s have format %s, and this release knows %s."
              .formatted(name, versions, FORMAT),
          "Use the release that wrote them, or name another control_schema.");
    }
    return versions.equals(List.of(FORMAT));
  }

  public void create(PostgresSession session) throws SQLException {
    session.inTransaction(
        () -> {
          ControlSchema.create(session, name);
          if (!ControlSchema.hasTable(session, name, FORMAT_TABLE)) {
            session.execute(TABLES.formatted(SqlNames.quote(name), FORMAT));
          }
          new LoadRecordTable(session, this).create();
        });
  }

  /** Creates a table that release 0.1.0 lacked, for every role that may write the others. */
  void addTable(PostgresSession session, String table, String definition) throws SQLException {
    session.execute(definition.formatted(table(table)));
    for (String role :
        session.query(GRANTEES, row -> row.getString(1), table("ctrl_ingestion_state"))) {
      session.execute("grant " + ControlSchema.READ_WRITE + " on " + table(table) + " to " + role);
    }
  }

  public String table(String table) {
    return SqlNames.quote(new TableName(name, table));
  }
}
