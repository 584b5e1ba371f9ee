package espelho.connector.postgres.control;

import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Findings;
import java.sql.SQLException;
import java.util.List;

/** The schema in which features that say so keep tables of their own. */
public final class ControlSchema {

  /** Keeps two pipelines from making tables at once. Every release must use the same key. */
  private static final long CREATION_LOCK = 0x657370656c686f31L;

  private ControlSchema() {}

  /**
   * Makes the schema if it is missing. Until the transaction ends, nobody else makes tables there.
   */
  public static void create(PostgresSession session, String schema) throws SQLException {
    session.execute("select pg_catalog.pg_advisory_xact_lock(?)", CREATION_LOCK);
    // CREATE SCHEMA IF NOT EXISTS needs the privilege even where it would do nothing.
    if (session.execute("select from pg_catalog.pg_namespace where nspname = ?", schema) == 0) {
      session.execute("create schema " + SqlNames.quote(schema));
    }
  }

  /**
   * Returns whether the role may make tables there, and reports the statement to run if not.
   *
   * @param feature what needs it, as the subject of a sentence
   */
  public static boolean checkWritable(
      PostgresSession session, String schema, String feature, Findings findings)
      throws SQLException {
    List<Boolean> allowed =
        session.query(
            "select pg_catalog.has_schema_privilege(oid, 'USAGE') and pg_catalog.has_schema_privilege(oid, 'CREATE')"
                + " from pg_catalog.pg_namespace where nspname = ?",
            row -> row.getBoolean(1),
            schema);
    String role = SqlNames.quote(ServerCheck.role(session));
    if (allowed.isEmpty()) {
      findings.problem(
          feature + " needs the control_schema " + schema + ", which does not exist.",
          "Run: CREATE SCHEMA " + SqlNames.quote(schema) + " AUTHORIZATION " + role + ";");
    } else if (!allowed.get(0)) {
      findings.problem(
          feature + " needs to make tables in the control_schema " + schema + ", and may not.",
          "Run: GRANT USAGE, CREATE ON SCHEMA " + SqlNames.quote(schema) + " TO " + role + ";");
    }
    return allowed.contains(true);
  }
}
