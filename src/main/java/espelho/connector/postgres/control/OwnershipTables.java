package espelho.connector.postgres.control;

import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The tables {@code commit_record} and {@code table_claims} in {@code control_schema}: their
 * definition, and whether the role can use them.
 */
public record OwnershipTables(String schema) {
  /** Each row says which release's rules it follows. */
  static final int FORMAT = 1;

  private static final String DEFINITION =
      """
      create table if not exists %1$s (
        lineage text primary key,
        format smallint not null,
        pipeline text not null,
        suffix text not null,
        state_dir text not null,
        epoch bigint not null,
        revision bigint not null,
        written_at timestamptz not null,
        position text not null,
        tables text not null);
      create table if not exists %2$s (
        target_schema text,
        target_table text,
        format smallint not null,
        relation regclass not null,
        pipeline text not null,
        suffix text not null,
        lineage text not null,
        sealed boolean not null,
        written_at timestamptz not null,
        primary key (target_schema, target_table))""";

  private static final String FACTS =
      """
      select n.oid is not null,
        pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
        coalesce(pg_catalog.has_schema_privilege(n.oid, 'CREATE'),
          pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')),
        array(
          select (select pg_catalog.bool_and(pg_catalog.has_table_privilege(c.oid, privilege))
            from pg_catalog.unnest('{SELECT,INSERT,UPDATE,DELETE}'::pg_catalog.text[]) privilege)
          from pg_catalog.pg_class c
          where relnamespace = n.oid and relname in ('commit_record', 'table_claims'))
      from (select) one left join pg_catalog.pg_namespace n on n.nspname = ?
      """;

  /**
   * What the role can do with the tables.
   *
   * @param ready they exist, and the role may read and write them
   * @param remedy the statement that lets the role make or use them; null if it already can
   */
  public record Access(boolean ready, @Nullable String remedy) {}

  private record Facts(
      boolean schemaExists, boolean usage, boolean mayCreate, List<Boolean> writable) {}

  public Access access(PostgresSession session) throws SQLException {
    Facts facts = facts(session);
    String role = SqlNames.quote(ServerCheck.role(session));
    String name = SqlNames.quote(schema);
    if (!facts.schemaExists) {
      return new Access(
          false,
          facts.mayCreate ? null : "CREATE SCHEMA %s AUTHORIZATION %s;".formatted(name, role));
    }
    boolean made = facts.writable.size() == 2;
    List<String> grants = new ArrayList<>();
    if (!facts.usage || (!made && !facts.mayCreate)) {
      grants.add("GRANT USAGE%s ON SCHEMA %s TO %s;".formatted(made ? "" : ", CREATE", name, role));
    }
    if (facts.writable.contains(false)) {
      grants.add(
          "GRANT SELECT, INSERT, UPDATE, DELETE ON %s, %s TO %s;"
              .formatted(records(), claims(), role));
    }
    return grants.isEmpty() ? new Access(made, null) : new Access(false, String.join(" ", grants));
  }

  /** Makes what is missing. Two pipelines may share the tables, and start together. */
  public void create(PostgresSession session) throws SQLException {
    session.transaction(
        () -> {
          ControlSchema.create(session, schema);
          return facts(session).writable.size() == 2
              ? 0
              : session.execute(DEFINITION.formatted(records(), claims()));
        });
  }

  String records() {
    return SqlNames.quote(new TableName(schema, "commit_record"));
  }

  public String claims() {
    return SqlNames.quote(new TableName(schema, "table_claims"));
  }

  /** Refuses a row of a later release, which this one could only misread. */
  void checkFormat(ResultSet row) throws SQLException {
    if (row.getInt("format") > FORMAT) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The commit record in "
              + schema
              + " was written by a later release of Espelho. Run that release.");
    }
  }

  private Facts facts(PostgresSession session) throws SQLException {
    return session.one(
        FACTS,
        row ->
            new Facts(
                row.getBoolean(1),
                row.getBoolean(2),
                row.getBoolean(3),
                List.of((Boolean[]) row.getArray(4).getArray())),
        schema);
  }
}
