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
 * The SQL for batches of one shape. Everything is qualified, because the search path is left as the
 * role has it, for the sake of the user's triggers.
 */
public final class BatchStatements {
  /** A statement, and the fields whose arrays are its parameters. */
  record Bound(String sql, List<BatchColumn> slots, boolean numbered) {
    Object[] parameters(Batch batch) {
      List<BinaryArrayParameter> arrays = BinaryArrayParameter.transpose(batch);
      Stream<Object> values = slots.stream().map(slot -> arrays.get(slot.position()));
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
  private final List<BatchColumn> slots;
  private final List<BatchColumn> key;

  BatchStatements(CatalogTable table, List<TargetColumn> keyColumns, RowShape shape) {
    this.table = table;
    this.shape = shape;
    this.slots = BatchColumn.match(shape, table);
    this.key = slots.stream().filter(slot -> keyColumns.contains(slot.column().target())).toList();
  }

  List<BatchColumn> slots() {
    return slots;
  }

  List<BatchColumn> key() {
    return key;
  }

  /** The writable columns that the shape lacks. */
  public List<CatalogTable.Column> absent() {
    Set<String> present = slots.stream().map(s -> s.column().name()).collect(Collectors.toSet());
    return table.writableColumns().stream()
        .filter(column -> !present.contains(column.name()))
        .toList();
  }

  /** Columns outside the key that only an insert can write. */
  List<BatchColumn> fixed() {
    return slots.stream().filter(s -> s.column().fixedIdentity() && !key.contains(s)).toList();
  }

  boolean canCopy() {
    return !table.rowSecurity()
        && slots.size() == shape.size()
        && slots.stream().allMatch(BatchColumn::isNative);
  }

  String copy() {
    return PostgresSession.copyStatement(SqlNames.quote(table.name()), names(slots));
  }

  Bound insertAbsent() {
    return new Bound(insertOnConflict() + " do nothing", slots, false);
  }

  /** Passes over every row that any unique index or exclusion constraint would refuse. */
  Bound insertUnlessConflict() {
    return new Bound(
        "%s from (%s) s\non conflict do nothing".formatted(insert(), source(slots)), slots, false);
  }

  /** Returns the number of each row whose key the table lacks. */
  Bound missing() {
    String sql = "select s.n from (%s) s\nwhere not exists (select from %s t where %s)";
    return new Bound(sql.formatted(numbered(key), table.only(), matches(key)), key, true);
  }

  Bound delete() {
    String sql = "delete from %s t using (%s) s\nwhere %s";
    return new Bound(sql.formatted(table.only(), source(key), matches(key)), key, false);
  }

  /** Counts or selects one row for each that it inserts or updates. */
  Bound upsert() {
    List<BatchColumn> set = updatable();
    // ON CONFLICT first builds the row to insert: absent columns would break constraints and draw
    // from sequences, and insert triggers would fire, even for a row that exists.
    if (replacesWholeRows()) {
      String assignments = SqlNames.join(set, ", ", s -> s.name() + " = excluded." + s.name());
      return new Bound(insertOnConflict() + " do update set " + assignments, slots, false);
    }
    // A row whose fixed identity differs matches nothing, and its insert conflicts.
    String same = matches(Stream.concat(key.stream(), fixed().stream()).toList());
    String insert =
        "%s from s\nwhere not exists (select from %s t where %s)"
            .formatted(insert(), table.only(), same);
    if (set.isEmpty()) {
      return new Bound("with s as (%s)\n%s".formatted(source(slots), insert), slots, false);
    }
    String sql =
        """
        with s as (%s),
        updated as (update %s t set %s from s where %s returning 1),
        inserted as (%s returning 1)
        select from updated union all select from inserted"""
            .formatted(source(slots), table.only(), assignments(set), same, insert);
    return new Bound(sql, slots, false);
  }

  boolean replacesWholeRows() {
    return absent().isEmpty()
        && fixed().isEmpty()
        && !table.maySkipRows()
        && !updatable().isEmpty();
  }

  /** Writes nothing, and fails as an upsert would if the key has lost its unique index. */
  String requireKeyIndex() {
    return "insert into %s select where false on conflict (%s) do nothing"
        .formatted(SqlNames.quote(table.name()), names(key));
  }

  /** Does what {@link #upsert} does, if that {@link #replacesWholeRows}. */
  Bound merge() {
    String sql =
        """
        merge into %s t using (%s) s on %s
        when matched then update set %s
        when not matched then insert (%s) overriding system value values (%s)"""
            .formatted(
                table.only(),
                source(slots),
                matches(key),
                assignments(updatable()),
                names(slots),
                SqlNames.join(slots, ", ", slot -> "s." + slot.alias()));
    return new Bound(sql, slots, false);
  }

  /** Sets these fields in the rows that exist and meet a condition on {@code t}. */
  Bound update(List<BatchColumn> set, String condition) {
    String sql = "update %s t set %s from (%s) s\nwhere %s and %s";
    return new Bound(
        sql.formatted(table.only(), assignments(set), source(slots), matches(key), condition),
        slots,
        false);
  }

  /** Deletes the rows, and returns each one's number and its absent columns. */
  Bound vacate() {
    String carried =
        SqlNames.join(
            absent(), "", c -> ", t." + c.quoted() + (c.isMoney() ? "::pg_catalog.numeric" : ""));
    String sql = "delete from %s t using (%s) s\nwhere %s returning s.n%s";
    return new Bound(sql.formatted(table.only(), numbered(key), matches(key), carried), key, true);
  }

  /** Returns the number of a row that the table does not reflect, if there is one. */
  Bound firstUnapplied(Batch.Kind kind, TableMode mode) {
    List<BatchColumn> compared = kind == Batch.Kind.UPSERT ? slots : key;
    String condition = matches(key);
    if (kind == Batch.Kind.UPSERT) {
      // As text, since not every type has equality; in the declared type, which fixes the scale.
      condition +=
          "\nand row(%s)::pg_catalog.text operator(pg_catalog.=) row(%s)::pg_catalog.text"
              .formatted(
                  SqlNames.join(slots, ", ", slot -> "t." + slot.name()),
                  SqlNames.join(slots, ", ", s -> "s." + s.alias() + "::" + declared(s)));
    } else if (mode == TableMode.SOFT_DELETE) {
      condition += " and " + SoftDeleteSql.ACTIVE;
    }
    String sql =
        "select s.n from (%s) s\nwhere %s (select from %s t where %s) limit 1"
            .formatted(
                numbered(compared),
                kind == Batch.Kind.DELETE ? "exists" : "not exists",
                table.only(),
                condition);
    return new Bound(sql, compared, true);
  }

  /** Fails if a value of this one field does not fit its column, and writes nothing. */
  Bound probe(BatchColumn slot) {
    String sql =
        "select r.v from (%s) s, pg_catalog.json_to_record(pg_catalog.json_build_object('v', s.%s::pg_catalog.text)) r (v %s)"
            .formatted(source(List.of(slot)), slot.alias(), declared(slot));
    return new Bound(sql, List.of(slot), false);
  }

  /** Equal keys of some types can be spelled differently, and the replica follows the spelling. */
  List<BatchColumn> updatable() {
    return slots.stream()
        .filter(slot -> !slot.column().fixedIdentity())
        .filter(slot -> !key.contains(slot) || hasSpellings(slot.column().target().type()))
        .toList();
  }

  private static String assignments(List<BatchColumn> set) {
    return SqlNames.join(set, ", ", slot -> slot.name() + " = s." + slot.alias());
  }

  private static boolean hasSpellings(ColumnType type) {
    return type.name().equals("citext") || (type.name().equals("numeric") && type.modifier() < 0);
  }

  private String insertOnConflict() {
    return "%s from (%s) s\non conflict (%s)".formatted(insert(), source(slots), names(key));
  }

  private String insert() {
    return "insert into %s as target (%s) overriding system value\nselect %s"
        .formatted(
            SqlNames.quote(table.name()),
            names(slots),
            SqlNames.join(slots, ", ", BatchColumn::alias));
  }

  private static String source(List<BatchColumn> slots) {
    return "select"
        + SqlNames.join(slots, ",", slot -> "\n  " + slot.values() + " as " + slot.alias());
  }

  private static String numbered(List<BatchColumn> slots) {
    return source(slots) + ",\n  pg_catalog.generate_series(0, ? - 1) as n";
  }

  private static String declared(BatchColumn slot) {
    return slot.column().target().type().declared();
  }

  private static String matches(List<BatchColumn> slots) {
    return SqlNames.join(slots, " and ", BatchColumn::matches);
  }

  private static String names(List<BatchColumn> slots) {
    return SqlNames.join(slots, ", ", BatchColumn::name);
  }
}
