package espelho.connector.postgres.index;

import espelho.connector.postgres.control.ControlSchema;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * {@code dropped_indexes} in {@code control_schema}: a row for each index that is to be built
 * again. A row is written in the transaction that drops its index, and deleted once that is valid.
 *
 * <p>It belongs to the pipeline that maps its table, or else to the last one that did, whatever the
 * suffix. It holds the table as a {@code regclass}, which follows a rename and a full dump and
 * restore, and by name, which follows DROP and CREATE.
 */
public record DroppedIndexTable(String schema, String pipeline) {
  private static final int FORMAT = 1;
  private static final String NAME = "dropped_indexes";

  /** Anyone may read it, as they may the catalog, so that no change of role hides a row. */
  private static final String DEFINITION =
      """
      create table %1$s (
        id bigint generated always as identity primary key,
        format smallint not null,
        pipeline text not null,
        relation regclass not null,
        target_schema text not null,
        target_table text not null,
        index_name text not null,
        is_unique boolean not null,
        body text not null,
        rebuilt_body text not null,
        tablespace text not null,
        comment text not null,
        statistics integer[] not null,
        clustered boolean not null,
        dropped_at timestamptz not null);
      grant select on %1$s to public""";

  private static final String INSERT =
      """
      insert into %s values (default, %d, ?, ?::pg_catalog.oid, ?, ?, ?, ?, ?, ?, ?, ?,
        ?::pg_catalog.int4[], ?, pg_catalog.now())""";

  private static final String READ =
      """
      select d.*, c.oid as table_oid, coalesce(n.nspname, target_schema) as schema_now,
        coalesce(c.relname, target_table) as table_now
      from %s d
      left join pg_catalog.pg_class c on c.oid = coalesce(
        (select oid from pg_catalog.pg_class where oid = d.relation::pg_catalog.oid and relkind = 'r'),
        (select t.oid from pg_catalog.pg_class t join pg_catalog.pg_namespace s on s.oid = t.relnamespace
         where s.nspname = target_schema and t.relname = target_table and t.relkind in ('r', 'p')))
      left join pg_catalog.pg_namespace n on n.oid = c.relnamespace
      where d.pipeline = ? or (n.nspname, c.relname) in (
        select * from unnest(?::pg_catalog.name[], ?::pg_catalog.name[]))
      order by d.id
      """;

  private static final String ADOPT =
      """
      update %s d set (pipeline, relation, target_schema, target_table) = (p, r, s, t)
      from (select ?::pg_catalog.text, ?::pg_catalog.oid, ?::pg_catalog.text, ?::pg_catalog.text) wanted (p, r, s, t)
      where id = ? and (pipeline, relation::pg_catalog.oid, target_schema, target_table) <> (p, r, s, t)
      """;

  /** The table's owner, and the roles that were granted a write to it. 0 is PUBLIC. */
  private static final String WRITERS =
      """
      with store as (select * from pg_catalog.pg_class where oid = ?::pg_catalog.regclass),
      writer (oid) as (
        select relowner from store
        union
        select grantee
        from (select relacl from store
              union all
              select attacl from pg_catalog.pg_attribute, store where attrelid = store.oid) acls (acl),
          pg_catalog.aclexplode(acl)
        where privilege_type in ('INSERT', 'UPDATE', 'TRIGGER'))
      select case oid when 0 then 'PUBLIC' else oid::pg_catalog.regrole::pg_catalog.text end from writer
      """;

  /**
   * Narrows {@link #WRITERS} to those who are members of neither this role nor the indexed table's
   * owner. That owner is trusted, since its triggers already run as this role.
   */
  private static final String UNTRUSTED =
      """
      where case oid when 0 then true else not pg_catalog.pg_has_role(oid, current_user, 'MEMBER')
        and not exists (select from pg_catalog.pg_class t where t.oid = ?::pg_catalog.oid
                        and pg_catalog.pg_has_role(writer.oid, t.relowner, 'MEMBER')) end
      order by 1""";

  /** This pipeline's rows, given the tables that it maps. Takes no lock on those. */
  public List<DroppedIndex> read(PostgresSession session, Collection<TableName> mapped)
      throws SQLException {
    if (!isReadable(session)) {
      return List.of();
    }
    return session.query(
        READ.formatted(quoted()),
        this::index,
        pipeline,
        mapped.stream().map(TableName::schema).toArray(String[]::new),
        mapped.stream().map(TableName::name).toArray(String[]::new));
  }

  boolean isReadable(PostgresSession session) throws SQLException {
    ControlSchema found = ControlSchema.inspect(session, schema, "SELECT", NAME);
    return !found.tables().isEmpty() && found.usable() && found.deniedTables().isEmpty();
  }

  /** Why this role may not keep, or must not trust, the definitions of this table's indexes. */
  Optional<CheckFindings.Finding> obstacle(PostgresSession session, long tableOid)
      throws SQLException {
    ControlSchema found = inspect(session);
    if (found.tables().isEmpty()) {
      CheckFindings findings = new CheckFindings();
      if (found.exists() || !found.mayCreate()) {
        found.checkWritable("rebuild_indexes", findings);
      }
      return findings.problems().stream().findFirst();
    }
    if (!found.usable() || !found.deniedTables().isEmpty()) {
      return Optional.of(
          new CheckFindings.Finding(
              "rebuild_indexes keeps the indexes' definitions in %s, which the role may not write."
                  .formatted(name()),
              "If another role's pipeline uses it, give this one a control_schema of its own. Otherwise run: %s ALTER TABLE %s OWNER TO %s;"
                  .formatted(found.grantOnSchema("USAGE, CREATE"), quoted(), found.role())));
    }
    List<String> others =
        session.query(WRITERS + UNTRUSTED, row -> row.getString(1), quoted(), tableOid);
    return others.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new CheckFindings.Finding(
                "%s may write %s, whose SQL the job runs."
                    .formatted(String.join(" and ", others), name()),
                "Look through its rows, and run: ALTER TABLE %1$s OWNER TO %2$s; REVOKE INSERT, UPDATE, TRIGGER ON %1$s FROM %3$s;"
                    .formatted(quoted(), found.role(), String.join(", ", others))));
  }

  /** Within the caller's transaction. */
  void createIfMissing(PostgresSession session) throws SQLException {
    if (!inspect(session).tables().isEmpty()) {
      return;
    }
    ControlSchema.create(session, schema);
    if (inspect(session).tables().isEmpty()) {
      session.execute(DEFINITION.formatted(quoted()));
      // Default privileges may have let others in. The server quotes their names.
      for (String role :
          session.query(WRITERS + UNTRUSTED, row -> row.getString(1), quoted(), 0L)) {
        session.execute(
            "revoke insert, update, delete, truncate, trigger on " + quoted() + " from " + role);
      }
    }
  }

  void add(
      PostgresSession session,
      TableName table,
      long tableOid,
      IndexDefinition index,
      String rebuiltBody)
      throws SQLException {
    session.execute(
        INSERT.formatted(quoted(), FORMAT),
        pipeline,
        tableOid,
        table.schema(),
        table.name(),
        index.name(),
        index.unique(),
        index.body(),
        rebuiltBody,
        index.tablespace(),
        index.comment(),
        index.statistics().stream().mapToInt(Long::intValue).toArray(),
        index.clustered());
  }

  /** Ties the row to this pipeline, and to the table as it is now. */
  void adopt(PostgresSession session, DroppedIndex index) throws SQLException {
    session.execute(
        ADOPT.formatted(quoted()),
        pipeline,
        index.tableOid,
        index.table().schema(),
        index.table().name(),
        index.id);
  }

  void remove(PostgresSession session, DroppedIndex index) throws SQLException {
    session.execute("delete from " + quoted() + " where id = ?", index.id);
  }

  /** The row as it is now. Empty if it has been deleted. */
  Optional<DroppedIndex> reread(PostgresSession session, DroppedIndex index) throws SQLException {
    String[] none = {};
    String sql = "select * from (" + READ.formatted(quoted()) + ") own where id = ?";
    return session.query(sql, this::index, pipeline, none, none, index.id).stream().findFirst();
  }

  private DroppedIndex index(ResultSet row) throws SQLException {
    if (row.getInt("format") > FORMAT) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The indexes in %s were recorded by a later release of Espelho. Run that release."
              .formatted(name()));
    }
    return new DroppedIndex(
        row.getLong("id"),
        IndexCatalog.definition(row),
        row.getString("rebuilt_body"),
        new TableName(row.getString("schema_now"), row.getString("table_now")),
        row.getLong("table_oid"),
        name());
  }

  private ControlSchema inspect(PostgresSession session) throws SQLException {
    return ControlSchema.inspect(session, schema, ControlSchema.READ_WRITE, NAME);
  }

  private TableName name() {
    return new TableName(schema, NAME);
  }

  private String quoted() {
    return SqlNames.quote(name());
  }
}
