package espelho.connector.postgres.index;

import espelho.connector.postgres.catalog.CatalogQueries;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Reads indexes from the catalog. Only {@code pg_catalog} may be on the session's search path. */
public final class IndexCatalog {
  /**
   * A condition on {@code pg_index i} and its {@code pg_class c}: a failed concurrent build has
   * left it. A partitioned index is invalid until all its partitions have theirs. Another role's
   * build shows only its pid, so its lock says which table it is on.
   */
  public static final String ABANDONED =
      """
      (not i.indisvalid and c.relkind = 'i' and not exists (
         select from pg_stat_progress_create_index p join pg_locks l using (pid)
         where p.datname = current_database() and l.relation = i.indrelid and l.granted
           and coalesce(p.index_relid, c.oid) = c.oid))
      """;

  /**
   * An index that a constraint, a view or an extension is tied to has a row in {@code pg_depend}. A
   * function without a search path of its own may not work under the build's.
   */
  private static final String DROPPABLE =
      """
      select c.relname from pg_index i join pg_class c on c.oid = i.indexrelid
      where i.indrelid = ?::oid and i.indisvalid and not i.indisreplident and not c.relispartition
        and not (i.indisunique and (? or (
          select %s from (select array(
            select attnum from pg_attribute where attrelid = i.indrelid and attname = any (?::name[])) as key) mapped)))
        and not exists (select from pg_depend where refclassid = 'pg_class'::regclass and refobjid = c.oid)
        and not exists (
          select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid
            and (deptype in ('i', 'e', 'x') or refclassid = 'pg_proc'::regclass and exists (
              select from pg_proc p join pg_language l on l.oid = p.prolang
              where p.oid = refobjid and l.lanname not in ('c', 'internal')
                and not exists (select from unnest(p.proconfig) setting where setting ^@ 'search_path='))))
      order by c.relname
      """
          .formatted(CatalogQueries.isIndexOn("key"));

  private static final String RIGHTS =
      """
      select current_user, pg_has_role(relowner, 'USAGE'), has_schema_privilege(relnamespace, 'CREATE')
      from pg_class where oid = ?::oid""";

  private static final String NAMED =
      """
      select c.relname as index_name, i.indrelid, i.indisvalid, %s as abandoned,
        i.indisunique as is_unique, i.indisclustered as clustered, i.indexprs is not null as has_expressions,
        coalesce(substr(pg_get_indexdef(c.oid), 1 + length(format('CREATE %%sINDEX %%I ON %%I.%%I ',
          case when i.indisunique then 'UNIQUE ' end, c.relname, n.nspname, t.relname))), '') as body,
        coalesce((select spcname::text from pg_tablespace where oid = c.reltablespace), '') as tablespace,
        coalesce(obj_description(c.oid, 'pg_class'), '') as comment,
        array(select coalesce(attstattarget::int4, -1) from pg_attribute
              where attrelid = c.oid and attnum > 0 order by attnum) as statistics
      from pg_class c join pg_namespace n on n.oid = c.relnamespace
      join pg_index i on i.indexrelid = c.oid join pg_class t on t.oid = i.indrelid
      where n.nspname = ?::name and c.relname = ?::name
      """
          .formatted(ABANDONED);

  /** An index as it exists. */
  record Found(
      IndexDefinition definition,
      long tableOid,
      boolean valid,
      boolean abandoned,
      boolean hasExpressions) {
    /** Whether it is the dropped one, made again by anyone. */
    boolean isSameAs(DroppedIndex dropped) {
      return tableOid == dropped.tableOid
          && definition.unique() == dropped.definition.unique()
          && List.of(dropped.definition.body(), dropped.rebuiltBody).contains(definition.body());
    }
  }

  private IndexCatalog() {}

  /** The names of the table's indexes that nothing needs during a load. Takes no lock. */
  static List<String> droppable(
      PostgresSession session, CatalogTable table, List<TargetColumn> key, boolean keepsUnique)
      throws SQLException {
    return session.query(
        DROPPABLE,
        row -> row.getString(1),
        table.oid(),
        keepsUnique,
        key.stream().map(TargetColumn::name).toArray(String[]::new));
  }

  /** Why the role could not drop and make this table's indexes, if it could not. */
  static Optional<CheckFindings.Finding> missingRight(PostgresSession session, CatalogTable table)
      throws SQLException {
    return session.queryOne(
        RIGHTS,
        row -> {
          String role = SqlNames.quote(row.getString(1));
          String remedy =
              (row.getBoolean(3)
                      ? ""
                      : " GRANT CREATE ON SCHEMA %s TO %s;"
                          .formatted(SqlNames.quote(table.name().schema()), role))
                  + (row.getBoolean(2)
                      ? ""
                      : " ALTER TABLE %s OWNER TO %s;"
                          .formatted(SqlNames.quote(table.name()), role));
          return remedy.isEmpty()
              ? Optional.empty()
              : Optional.of(
                  new CheckFindings.Finding(
                      "rebuild_indexes needs to drop and make the indexes of %s, which takes its owner, with CREATE on its schema."
                          .formatted(table.name()),
                      "Run:" + remedy));
        },
        table.oid());
  }

  /** The index of this name in the table's schema, whichever table it is on. */
  static Optional<Found> find(PostgresSession session, TableName table, String name)
      throws SQLException {
    return session
        .query(
            NAMED,
            row ->
                new Found(
                    definition(row),
                    row.getLong("indrelid"),
                    row.getBoolean("indisvalid"),
                    row.getBoolean("abandoned"),
                    row.getBoolean("has_expressions")),
            table.schema(),
            name)
        .stream()
        .findFirst();
  }

  /**
   * Whether the table's schema has a valid index of this name. Takes no lock, and any search path.
   */
  static boolean isValid(PostgresSession session, TableName table, String name)
      throws SQLException {
    return session.exists(
        "pg_catalog.pg_index where indisvalid and indexrelid = pg_catalog.to_regclass(?)",
        SqlNames.quote(new TableName(table.schema(), name)));
  }

  /** From a row with the column names of {@link DroppedIndexTable}. */
  static IndexDefinition definition(ResultSet row) throws SQLException {
    return new IndexDefinition(
        row.getString("index_name"),
        row.getBoolean("is_unique"),
        row.getString("body"),
        row.getString("tablespace"),
        row.getString("comment"),
        ResultArrays.numbers(row, "statistics"),
        row.getBoolean("clustered"));
  }
}
