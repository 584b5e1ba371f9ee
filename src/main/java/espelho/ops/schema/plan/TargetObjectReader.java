package espelho.ops.schema.plan;

import espelho.connector.postgres.index.IndexCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads {@link TargetObjects}, through a session that has only {@code pg_catalog} on its path. */
record TargetObjectReader(PostgresSession session) {
  /** The names of the columns of a table, given an array of their numbers. */
  private static final String NAMES =
      """
      array(select coalesce((select attname::text from pg_attribute where attrelid = %s and attnum = n), '')
            from unnest(%s) with ordinality as u (n, place) order by place)
      """;

  private static final String TABLES =
      """
      select c.oid, pg_has_role(c.relowner, 'USAGE') as owned,
        has_schema_privilege(c.relnamespace, 'CREATE') as may_create,
        obj_description(c.oid, 'pg_class') as comment, %s as partition_key
      from pg_class c left join pg_partitioned_table p on p.partrelid = c.oid
      where c.oid = any (?::oid[])
      """
          .formatted(NAMES.formatted("c.oid", "p.partattrs::int2[]"));

  private static final String COLUMNS =
      """
      select a.attrelid, a.attname, pg_get_expr(f.adbin, f.adrelid) as expression,
        coalesce(l.collisdeterministic, true) as deterministic, col_description(a.attrelid, a.attnum) as comment,
        array(with recursive family as (
                select a.attrelid as oid union select inhrelid from pg_inherits join family on inhparent = family.oid)
              select distinct pg_describe_object(classid, objid, 0)
              from family join pg_attribute m on m.attrelid = family.oid and m.attname = a.attname, pg_depend
              where refclassid = 'pg_class'::regclass and refobjid = m.attrelid and refobjsubid = m.attnum
                and not exists (select from pg_constraint k where classid = 'pg_constraint'::regclass
                                and k.oid = objid and k.contype = 'n')) as dependents
      from pg_attribute a
      left join pg_attrdef f on f.adrelid = a.attrelid and f.adnum = a.attnum
      left join pg_collation l on l.oid = a.attcollation
      where a.attrelid = any (?::oid[]) and a.attnum > 0 and not a.attisdropped
      """;

  /** Before PostgreSQL 15 there is no {@code indnullsnotdistinct}, so it is read through JSON. */
  private static final String INDEXES =
      """
      select i.indrelid, c.relname, i.indisvalid, %s as abandoned, i.indisunique, not i.indimmediate as is_deferrable,
        coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::boolean, false) as nulls_equal,
        exists (select from pg_constraint where conindid = i.indexrelid and contype in ('p', 'u')) as is_constraint,
        case m.amname when 'btree' then i.indnkeyatts else 0 end as key_count,
        %s as columns, i.indoption::int2[] as options,
        pg_get_expr(i.indpred, i.indrelid) as predicate, obj_description(c.oid, 'pg_class') as comment
      from pg_index i join pg_class c on c.oid = i.indexrelid join pg_am m on m.oid = c.relam
      where i.indrelid = any (?::oid[])
      order by c.relname
      """
          .formatted(IndexCatalog.ABANDONED, NAMES.formatted("i.indrelid", "i.indkey::int2[]"));

  /** Likewise {@code conenforced}, before PostgreSQL 18. */
  private static final String CONSTRAINTS =
      """
      select k.conrelid, k.conname, k.contype, k.convalidated,
        coalesce((to_jsonb(k) ->> 'conenforced')::boolean, true) as enforced, pg_get_expr(k.conbin, k.conrelid) as definition,
        %s as columns, k.confrelid, %s as referenced_columns, k.confdeltype, k.confupdtype,
        obj_description(k.oid, 'pg_constraint') as comment
      from pg_constraint k where k.conrelid = any (?::oid[])
      order by k.conname
      """
          .formatted(
              NAMES.formatted("k.conrelid", "k.conkey"),
              NAMES.formatted("k.confrelid", "k.confkey"));

  /** Tables, indexes and sequences share their schema's names. */
  private static final String RELATIONS =
      """
      select n.nspname, c.relname from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where c.relnamespace in (select relnamespace from pg_class where oid = any (?::oid[]))
      """;

  private static final int DESCENDING = 1;

  Map<Long, TargetObjects> read(long[] oids) throws SQLException {
    var columns = byTable(COLUMNS, oids, row -> Map.entry(row.getString("attname"), column(row)));
    var indexes = byTable(INDEXES, oids, TargetObjectReader::index);
    var constraints = byTable(CONSTRAINTS, oids, TargetObjectReader::constraint);
    return session.queryMap(
        TABLES,
        row -> row.getLong(1),
        row ->
            new TargetObjects(
                row.getBoolean("owned"),
                row.getBoolean("may_create"),
                ResultArrays.texts(row, "partition_key"),
                row.getString("comment"),
                columns.apply(row.getLong(1)).stream()
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)),
                indexes.apply(row.getLong(1)),
                constraints.apply(row.getLong(1))),
        oids);
  }

  /** Every relation in the schemas of these tables. */
  List<TableName> relations(long[] oids) throws SQLException {
    return session.query(RELATIONS, row -> new TableName(row.getString(1), row.getString(2)), oids);
  }

  private <T> Function<Long, List<T>> byTable(
      String sql, long[] oids, PostgresSession.RowReader<T> reader) throws SQLException {
    Map<Long, List<T>> found =
        session.query(sql, row -> Map.entry(row.getLong(1), reader.read(row)), oids).stream()
            .collect(
                Collectors.groupingBy(
                    Map.Entry::getKey,
                    Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
    return oid -> found.getOrDefault(oid, List.of());
  }

  private static TargetObjects.Column column(ResultSet row) throws SQLException {
    return new TargetObjects.Column(
        row.getString("expression"),
        row.getBoolean("deterministic"),
        ResultArrays.texts(row, "dependents"),
        row.getString("comment"));
  }

  private static TargetObjects.Index index(ResultSet row) throws SQLException {
    List<String> columns = ResultArrays.texts(row, "columns");
    List<Long> options = ResultArrays.numbers(row, "options");
    int keyCount = row.getInt("key_count");
    return new TargetObjects.Index(
        row.getString("relname"),
        row.getBoolean("indisvalid"),
        row.getBoolean("abandoned"),
        row.getBoolean("indisunique"),
        row.getBoolean("nulls_equal"),
        row.getBoolean("is_deferrable"),
        row.getBoolean("is_constraint"),
        IntStream.range(0, keyCount)
            .mapToObj(
                i -> new TargetObjects.Key(columns.get(i), (options.get(i) & DESCENDING) != 0))
            .toList(),
        columns.subList(keyCount, columns.size()),
        row.getString("predicate"),
        row.getString("comment"));
  }

  private static TargetObjects.Constraint constraint(ResultSet row) throws SQLException {
    return new TargetObjects.Constraint(
        row.getString("conname"),
        row.getString("contype").charAt(0),
        row.getBoolean("convalidated"),
        row.getBoolean("enforced"),
        row.getString("definition"),
        ResultArrays.texts(row, "columns"),
        row.getLong("confrelid"),
        ResultArrays.texts(row, "referenced_columns"),
        action(row.getString("confdeltype")),
        action(row.getString("confupdtype")),
        row.getString("comment"));
  }

  /** RESTRICT refuses what NO ACTION does, unless the constraint is deferred. */
  private static String action(String code) {
    return switch (code) {
      case "c" -> "CASCADE";
      case "n" -> "SET NULL";
      case "d" -> "SET DEFAULT";
      default -> "NO ACTION";
    };
  }
}
