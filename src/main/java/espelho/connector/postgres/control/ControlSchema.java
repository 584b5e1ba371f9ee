package espelho.connector.postgres.control;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;

/**
 * What the connected role finds in {@code control_schema}: whether the schema and some of its
 * tables exist, and whether it may use them. Every feature that keeps tables there asks this class.
 *
 * @param role the connected role, quoted
 * @param usable the role has USAGE on the schema
 * @param mayCreate the role may create tables in the schema or, if that is missing, the schema
 * @param tables those of the inspected tables that exist
 * @param deniedTables those of them on which the role lacks one of the inspected privileges
 */
public record ControlSchema(
    String name,
    String role,
    boolean exists,
    boolean usable,
    boolean mayCreate,
    List<String> tables,
    List<String> deniedTables) {
  public static final String READ_WRITE = "SELECT, INSERT, UPDATE, DELETE";

  /** Keeps two pipelines from creating tables at once. Every release must use the same key. */
  private static final long CREATION_LOCK = 0x657370656c686f31L;

  private static final String INSPECT =
      """
      with found as (
        select c.oid, relname::pg_catalog.text from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = relnamespace
        where nspname = ? and relname = any (?::pg_catalog.name[]))
      select current_user as role, n.oid is not null as present, pg_catalog.has_schema_privilege(n.oid, 'USAGE') as usable,
        coalesce(pg_catalog.has_schema_privilege(n.oid, 'CREATE'),
          pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')) as may_create,
        array(select relname from found) as tables,
        array(select distinct relname from found, pg_catalog.unnest(?::pg_catalog.text[]) privilege
          where not pg_catalog.has_table_privilege(found.oid, privilege)) as denied
      from (select) one left join pg_catalog.pg_namespace n on n.nspname = ?
      """;

  /** Inspects a schema and tables in it, which each need the privileges, listed as in a GRANT. */
  public static ControlSchema inspect(
      PostgresSession session, String name, String privileges, String... tables)
      throws SQLException {
    return session.queryOne(
        INSPECT,
        row ->
            new ControlSchema(
                name,
                SqlNames.quote(row.getString("role")),
                row.getBoolean("present"),
                row.getBoolean("usable"),
                row.getBoolean("may_create"),
                ResultArrays.texts(row, "tables"),
                ResultArrays.texts(row, "denied")),
        name,
        tables,
        privileges.split(", ", -1),
        name);
  }

  public static boolean hasTable(PostgresSession session, String name, String table)
      throws SQLException {
    return !inspect(session, name, READ_WRITE, table).tables.isEmpty();
  }

  /** Creates the schema if missing. Locks out other creators until the transaction ends. */
  public static void create(PostgresSession session, String name) throws SQLException {
    session.execute("select pg_catalog.pg_advisory_xact_lock(?)", CREATION_LOCK);
    // CREATE SCHEMA IF NOT EXISTS needs the privilege even where it would do nothing.
    if (!inspect(session, name, READ_WRITE).exists) {
      session.execute("create schema " + SqlNames.quote(name));
    }
  }

  /** Returns whether the role may create tables here. If not, reports that the feature needs it. */
  public boolean checkWritable(String feature, CheckFindings findings) {
    if (!exists) {
      findings.problem(
          feature + " needs the control_schema " + name + ", which does not exist.",
          "Run: " + createStatement());
    } else if (!usable || !mayCreate) {
      findings.problem(
          feature + " needs to make tables in the control_schema " + name + ", and may not.",
          "Run: " + grantOnSchema("USAGE, CREATE"));
    }
    return usable && mayCreate;
  }

  String createStatement() {
    return "CREATE SCHEMA %s AUTHORIZATION %s;".formatted(SqlNames.quote(name), role);
  }

  public String grantOnSchema(String privileges) {
    return "GRANT %s ON SCHEMA %s TO %s;".formatted(privileges, SqlNames.quote(name), role);
  }

  public String grantOnTables(String privileges, String... names) {
    String quoted =
        SqlNames.join(List.of(names), ", ", table -> SqlNames.quote(new TableName(name, table)));
    return "GRANT %s ON %s TO %s;".formatted(privileges, quoted, role);
  }
}
