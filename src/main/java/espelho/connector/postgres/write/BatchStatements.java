package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Batch;
import espelho.model.ColumnType;
import espelho.model.RowShape;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Generates the SQL that writes batches of one shape to one table. Each field is sent as one array
 * parameter. All names are schema-qualified, because the role's search path is kept for the user's
 * triggers.
 */
public final class BatchStatements {
  /** Under {@code mode: soft_delete}, the row {@code t} is active. A null flag counts as active. */
  public static final String ACTIVE = "t." + TableMode.IS_ACTIVE.name() + " is not false";

  /** A statement that takes the fields' arrays and, if it numbers the rows from 0, their count. */
  record BoundStatement(String sql, List<BatchColumn> fields, boolean numbered) {
    Object[] parameters(Batch batch) {
      List<BinaryArrayParameter> arrays = BinaryArrayParameter.transpose(batch);
      Stream<Object> values = fields.stream().map(field -> arrays.get(field.position()));
      return (numbered ? Stream.concat(values, Stream.of(batch.rows())) : values).toArray();
    }

    long execute(PostgresSession session, Batch batch) throws SQLException {
      return session.execute(sql, parameters(batch));
    }

    <T> List<T> query(PostgresSession session, Batch batch, PostgresSession.RowReader<T> reader)
        throws SQLException {
      return session.query(sql, reader, parameters(batch));
    }
  }

  private final CatalogTable table;
  private final RowShape shape;
  private final List<BatchColumn> fields;
  private final List<BatchColumn> key;
  private final List<BatchColumn> sourceKey;
  private final List<BatchColumn> fullKey;

  BatchStatements(CatalogTable table, List<TargetColumn> keyColumns, RowShape shape) {
    this.table = table;
    this.shape = shape;
    this.fields = BatchColumn.match(shape, table);
    this.key =
        fields.stream().filter(field -> keyColumns.contains(field.column().target())).toList();
    sourceKey =
        fields.stream()
            .filter(
                field -> shape.fields().get(field.position()).inSourceKey() && !key.contains(field))
            .toList();
    fullKey = Stream.concat(key.stream(), sourceKey.stream()).toList();
  }

  List<BatchColumn> fields() {
    return fields;
  }

  List<BatchColumn> key() {
    return key;
  }

  /** What tells one row from another: the key, and any fields that the source's own key adds. */
  List<BatchColumn> fullKey() {
    return fullKey;
  }

  /** The writable columns that the shape lacks. */
  public List<CatalogTable.Column> absentColumns() {
    Set<String> present = fields.stream().map(s -> s.column().name()).collect(Collectors.toSet());
    return table.writableColumns().stream()
        .filter(column -> !present.contains(column.name()))
        .toList();
  }

  /** GENERATED ALWAYS identity columns outside the key, which only an insert can write. */
  List<BatchColumn> identityFields() {
    return fields.stream().filter(s -> s.column().alwaysIdentity() && !key.contains(s)).toList();
  }

  boolean canCopy() {
    return !table.rowSecurity()
        && fields.size() == shape.size()
        && fields.stream().allMatch(BatchColumn::isNative);
  }

  String copy() {
    return PostgresSession.copyStatement(SqlNames.quote(table.name()), names(fields));
  }

  BoundStatement insertAll() {
    return new BoundStatement("%s from (%s) s".formatted(insert(), source(fields)), fields, false);
  }

  BoundStatement insertNewKeys() {
    return new BoundStatement(insertOnConflict() + " do nothing", fields, false);
  }

  /** Skips every row that would violate a unique index or an exclusion constraint. */
  BoundStatement insertUnlessConflict() {
    String sql = "%s from (%s) s\non conflict do nothing";
    return new BoundStatement(sql.formatted(insert(), source(fields)), fields, false);
  }

  /** Selects the index of each batch row whose key is not in the table. */
  BoundStatement selectMissing() {
    String sql = "select s.n from (%s) s\nwhere not exists (select from %s t where %s)";
    return new BoundStatement(
        sql.formatted(numbered(fullKey), table.only(), sameRow()), fullKey, true);
  }

  BoundStatement delete() {
    String sql = "delete from %s t using (%s) s\nwhere %s";
    return new BoundStatement(
        sql.formatted(table.only(), source(fullKey), sameRow()), fullKey, false);
  }

  /** The statement's row count is the number of rows inserted or updated. */
  BoundStatement upsert() {
    List<BatchColumn> set = updatable();
    // ON CONFLICT first builds the row to insert: absent columns would break constraints and draw
    // from sequences, and insert triggers would fire, even for a row that exists.
    if (replacesWholeRows()) {
      String assignments = SqlNames.join(set, ", ", s -> s.name() + " = excluded." + s.name());
      return new BoundStatement(
          insertOnConflict() + " do update set " + assignments, fields, false);
    }
    // A row whose identity column or source key differs matches nothing, so its insert raises a
    // conflict.
    String same =
        sameRow() + SqlNames.join(identityFields(), "", field -> " and " + field.matches());
    String insert =
        "%s from s\nwhere not exists (select from %s t where %s)"
            .formatted(insert(), table.only(), same);
    if (set.isEmpty()) {
      return new BoundStatement(
          "with s as (%s)\n%s".formatted(source(fields), insert), fields, false);
    }
    String sql =
        """
        with s as (%s),
        updated as (update %s t set %s from s where %s returning 1),
        inserted as (%s returning 1)
        select from updated union all select from inserted"""
            .formatted(source(fields), table.only(), assignments(set), same, insert);
    return new BoundStatement(sql, fields, false);
  }

  boolean replacesWholeRows() {
    return absentColumns().isEmpty()
        && identityFields().isEmpty()
        && sourceKey.isEmpty()
        && !table.maySkipRows()
        && !updatable().isEmpty();
  }

  /** Writes nothing, and fails as an upsert would if the key has lost its unique index. */
  String requireKeyIndex() {
    return "insert into %s select where false on conflict (%s) do nothing"
        .formatted(SqlNames.quote(table.name()), names(key));
  }

  /** Equivalent to {@link #upsert} when {@link #replacesWholeRows} is true. */
  BoundStatement merge() {
    String sql =
        """
        merge into %s t using (%s) s on %s
        when matched then update set %s
        when not matched then insert (%s) overriding system value values (%s)"""
            .formatted(
                table.only(),
                source(fields),
                matches(key),
                assignments(updatable()),
                names(fields),
                SqlNames.join(fields, ", ", field -> "s." + field.alias()));
    return new BoundStatement(sql, fields, false);
  }

  /** For a batch of keys and deletion times. A row that is already inactive keeps its time. */
  BoundStatement deactivate() {
    return update(
        fields.stream().filter(field -> !fullKey.contains(field)).toList(),
        sameRow() + " and " + ACTIVE);
  }

  /** Overwrites inactive rows: a load row is ignored only if an active row has its key. */
  BoundStatement reactivate() {
    return update(updatable(), sameKeyAndInactive());
  }

  /**
   * Gives each inactive row to the source row that now has its key, so that it blocks no upsert.
   */
  BoundStatement handOverInactive() {
    return update(sourceKey, sameKeyAndInactive());
  }

  /**
   * Selects another source row that has a batch row's key, as a record: the fields in their wire
   * types, then the absent columns as text.
   */
  BoundStatement selectOtherHolder() {
    String columns =
        SqlNames.join(
                fields,
                ", ",
                field ->
                    "t.%s%s::pg_catalog.%s"
                        .formatted(
                            field.name(),
                            field.column().moneyAsNumber(),
                            BinaryArrayParameter.typeName(field.wireType())))
            + SqlNames.join(
                absentColumns(),
                "",
                column -> ", t." + column.quoted() + column.moneyAsNumber() + "::pg_catalog.text");
    String known = SqlNames.join(sourceKey, " and ", field -> "t." + field.name() + " is not null");
    String sql =
        "select pg_catalog.record_send(row(%s)) from %s t, (%s) s\nwhere %s and %s and not (%s)";
    return new BoundStatement(
        sql.formatted(columns, table.only(), source(fullKey), matches(key), known, sameRow()),
        fullKey,
        false);
  }

  private String sameKeyAndInactive() {
    return matches(key) + " and not (" + ACTIVE + ")";
  }

  /** A row that was loaded before the target had the source key's columns holds NULL in them. */
  private String sameRow() {
    return matches(key)
        + SqlNames.join(
            sourceKey,
            "",
            field -> " and (t." + field.name() + " is null or " + field.matches() + ")");
  }

  /** Sets these fields in the rows {@code t} that meet a condition. */
  private BoundStatement update(List<BatchColumn> set, String condition) {
    String sql =
        "update %s t set %s from (%s) s\nwhere %s"
            .formatted(table.only(), assignments(set), source(fields), condition);
    return new BoundStatement(sql, fields, false);
  }

  /** Deletes the rows, and returns each one's batch index and target-only columns. */
  BoundStatement deleteReturningAbsent() {
    String carried =
        SqlNames.join(absentColumns(), "", c -> ", t." + c.quoted() + c.moneyAsNumber());
    String sql = "delete from %s t using (%s) s\nwhere %s returning s.n%s";
    return new BoundStatement(
        sql.formatted(table.only(), numbered(fullKey), sameRow(), carried), fullKey, true);
  }

  /** Selects the index of the first batch row that the table does not reflect, if there is one. */
  BoundStatement firstUnapplied(Batch.Kind kind, TableMode mode) {
    List<BatchColumn> compared =
        kind == Batch.Kind.UPSERT ? fields : kind == Batch.Kind.DELETE ? fullKey : key;
    String condition = kind == Batch.Kind.DELETE ? sameRow() : matches(key);
    if (kind == Batch.Kind.UPSERT) {
      // Compare as text, since not every type has equality. The cast to the declared type fixes the
      // scale.
      condition +=
          "\nand row(%s)::pg_catalog.text operator(pg_catalog.=) row(%s)::pg_catalog.text"
              .formatted(
                  SqlNames.join(fields, ", ", field -> "t." + field.name()),
                  SqlNames.join(fields, ", ", s -> "s." + s.alias() + "::" + declared(s)));
    } else if (mode == TableMode.SOFT_DELETE) {
      condition += " and " + ACTIVE;
    }
    String sql =
        "select s.n from (%s) s\nwhere %s (select from %s t where %s) limit 1"
            .formatted(
                numbered(compared),
                kind == Batch.Kind.DELETE ? "exists" : "not exists",
                table.only(),
                condition);
    return new BoundStatement(sql, compared, true);
  }

  /** Fails if a value of this one field does not fit its column, and writes nothing. */
  BoundStatement probe(BatchColumn field) {
    return evaluate(
        field, ValueProbe.assignment("s." + field.alias(), field.column().target().type()));
  }

  /**
   * Fails only if the base type cannot parse a value of this field. The column's own domain is not
   * checked.
   */
  BoundStatement parse(BatchColumn field) {
    return evaluate(field, "s." + field.alias());
  }

  private static BoundStatement evaluate(BatchColumn field, String value) {
    String sql = "select pg_catalog.count(%s) from (%s) s".formatted(value, source(List.of(field)));
    return new BoundStatement(sql, List.of(field), false);
  }

  /** Includes key columns whose equal values can differ in form, such as 1.0 and 1.00. */
  private List<BatchColumn> updatable() {
    return fields.stream()
        .filter(field -> !field.column().alwaysIdentity())
        .filter(
            field -> !key.contains(field) || equalValuesCanDiffer(field.column().target().type()))
        .toList();
  }

  private static String assignments(List<BatchColumn> set) {
    return SqlNames.join(set, ", ", field -> field.name() + " = s." + field.alias());
  }

  private static boolean equalValuesCanDiffer(ColumnType type) {
    return type.isCitext() || (type.name().equals("numeric") && type.modifier() < 0);
  }

  private String insertOnConflict() {
    return "%s from (%s) s\non conflict (%s)".formatted(insert(), source(fields), names(key));
  }

  private String insert() {
    return "insert into %s as target (%s) overriding system value\nselect %s"
        .formatted(
            SqlNames.quote(table.name()),
            names(fields),
            SqlNames.join(fields, ", ", BatchColumn::alias));
  }

  private static String source(List<BatchColumn> fields) {
    return "select"
        + SqlNames.join(fields, ",", field -> "\n  " + field.values() + " as " + field.alias());
  }

  private static String numbered(List<BatchColumn> fields) {
    return source(fields) + ",\n  pg_catalog.generate_series(0, ? - 1) as n";
  }

  private static String declared(BatchColumn field) {
    return field.column().target().type().declared();
  }

  private static String matches(List<BatchColumn> fields) {
    return SqlNames.join(fields, " and ", BatchColumn::matches);
  }

  private static String names(List<BatchColumn> fields) {
    return SqlNames.join(fields, ", ", BatchColumn::name);
  }
}
