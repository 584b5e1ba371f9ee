package espelho.ops.init;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import java.sql.SQLException;

/** Where in the target the pipeline's role may create tables. */
record SchemaRights(PostgresSession session) {
  private static final String MAY_CREATE =
      """
      select coalesce((select pg_catalog.has_schema_privilege(oid, 'CREATE') from pg_catalog.pg_namespace where nspname = ?),
        pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE'))
      """;

  /** For a missing schema, whether the role may create that. */
  boolean mayCreateIn(String schema) throws SQLException {
    return session.queryOne(MAY_CREATE, row -> row.getBoolean(1), schema);
  }

  /** The statement that lets the role create tables in this schema. */
  String allowCreating(String schema, boolean exists) throws SQLException {
    return (exists ? "GRANT CREATE ON SCHEMA %s TO %s;" : "CREATE SCHEMA %s AUTHORIZATION %s;")
        .formatted(SqlNames.quote(schema), SqlNames.quote(session.role()));
  }
}
