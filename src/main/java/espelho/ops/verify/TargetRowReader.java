package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.postgres.write.BatchStatements;
import espelho.connector.postgres.write.RowImage;
import espelho.model.TupleLayout;
import espelho.ops.verify.DigestSpool.Entry;
import espelho.query.store.QuarantineReader;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one target table. PostgreSQL computes the digests, so no rows cross the network. */
final class TargetRowReader {
  private static final int PAGE_ROWS = 10_000;

  private final ComparedColumns compared;
  private final PostgresSession session;
  private final List<CatalogTable.Column> key;
  private final String isActive;

  TargetRowReader(ComparedColumns compared, PostgresSession session) {
    this.compared = compared;
    this.session = session;
    key = compared.key();
    isActive = compared.deletesSoftly() ? BatchStatements.ACTIVE : "true";
  }

  /**
   * Reads the page of rows after this key, in PostgreSQL's order. Returns the page's last key, or
   * null at the table's end.
   */
  byte @Nullable [] page(byte @Nullable [] after, Consumer<Entry> rows) throws SQLException {
    String names = SqlNames.join(key, ", ", TargetRowReader::ordered);
    String last =
        SqlNames.join(key, ", ", column -> "(select " + ComparedColumns.elements(column) + ")");
    String range = after == null ? "" : " and (%s) > (%s)".formatted(names, last);
    String sql =
        "select %s, %s from %s t where %s and not (%s)%s order by %s limit %s"
            .formatted(
                RowImage.record(key, "t."),
                digest(compared.columns()),
                compared.table().only(),
                isActive,
                keyIsNull(),
                range,
                names,
                PAGE_ROWS);
    Object[] bound =
        after == null
            ? new Object[0]
            : BinaryArrayParameter.transpose(compared.keys(List.of(after))).toArray();
    List<Entry> page =
        session.transaction(
            () -> {
              // The range must use the same operators as the ordering, and citext keeps those in
              // its own schema.
              session.execute(
                  "select pg_catalog.set_config('search_path', ?, true)",
                  SqlNames.join(key, ", ", column -> SqlNames.quote(column.baseType().schema())));
              return session.query(
                  sql,
                  row -> new Entry(tuple(row.getBytes(1)), RowDigest.of(row.getBytes(2)), 0),
                  bound);
            });
    page.forEach(rows);
    return page.size() < PAGE_ROWS ? null : page.get(PAGE_ROWS - 1).keyTuple();
  }

  /** Counts rows with a NULL in their key, which a unique index admits and the job never writes. */
  long countNullKeys() throws SQLException {
    return key.stream().allMatch(column -> column.target().notNull())
        ? 0
        : session.count(withNullKey());
  }

  long deleteNullKeys() throws SQLException {
    return session.execute("delete from " + withNullKey());
  }

  /** The current digest of each suspect's target row. */
  List<RowDigest> lookUp(List<SuspectKey> suspects) throws SQLException {
    List<RowDigest> digests =
        new ArrayList<>(Collections.nCopies(suspects.size(), RowDigest.ABSENT));
    byKey(suspects, digest(compared.columns()), row -> RowDigest.of(row.getBytes(2)))
        .forEach(digests::set);
    return digests;
  }

  /** The reason of each suspect that has an entry in the quarantine, by its index. */
  Map<Integer, String> quarantineReasons(List<SuspectKey> suspects, QuarantineReader quarantine)
      throws SQLException {
    String entries = quarantine.values(key) + " t on true";
    String table = compared.table().name().toString();
    return join(
        suspects, "t." + QuarantineReader.REASON, entries, List.of(table), row -> row.getString(2));
  }

  /** The columns in which the target's row differs from one with these digests. */
  List<String> differingColumns(SuspectKey suspect, List<RowDigest> wanted) throws SQLException {
    List<CatalogTable.Column> columns = compared.columns();
    String digests = SqlNames.join(columns, ", ", column -> digest(List.of(column)));
    PostgresSession.RowReader<List<String>> reader =
        row -> {
          List<String> differing = new ArrayList<>();
          for (int i = 0; i < wanted.size(); i++) {
            if (!RowDigest.of(row.getBytes(i + 2)).equals(wanted.get(i))) {
              differing.add(columns.get(i).name());
            }
          }
          return differing;
        };
    return byKey(List.of(suspect), digests, reader).getOrDefault(0, List.of());
  }

  /** Each suspect's key as PostgreSQL prints it. */
  List<Map<String, String>> formatKeys(List<SuspectKey> suspects) throws SQLException {
    return session.query(
        "select " + SqlNames.join(key, ", ", TargetRowReader::elementsAsText),
        row -> {
          Map<String, String> printed = new LinkedHashMap<>();
          for (CatalogTable.Column column : key) {
            printed.put(column.name(), row.getString(printed.size() + 1));
          }
          return printed;
        },
        arrays(suspects).toArray());
  }

  private static String elementsAsText(CatalogTable.Column column) {
    String type = BinaryArrayParameter.typeName(RowImage.comparedAs(column));
    return "pg_catalog.unnest(?::pg_catalog." + type + "[])::pg_catalog.text";
  }

  private <T> Map<Integer, T> byKey(
      List<SuspectKey> suspects, String selected, PostgresSession.RowReader<T> reader)
      throws SQLException {
    return join(
        suspects, selected, compared.table().only() + " t on " + isActive, List.of(), reader);
  }

  /** Joins the suspects by key to {@code rows}: a relation {@code t}, and the start of its ON. */
  private <T> Map<Integer, T> join(
      List<SuspectKey> suspects,
      String selected,
      String rows,
      List<Object> rowsParameters,
      PostgresSession.RowReader<T> reader)
      throws SQLException {
    String keys = SqlNames.join(key, ", ", column -> keyElements(column) + " as " + alias(column));
    String sameKey = SqlNames.join(key, " and ", this::matches);
    String sql =
        "select s.n, %s from (select %s, pg_catalog.generate_series(0, ? - 1) as n) s join %s and %s"
            .formatted(selected, keys, rows, sameKey);
    Map<Integer, T> found = new HashMap<>();
    for (int from = 0; from < suspects.size(); from += PAGE_ROWS) {
      List<SuspectKey> page = suspects.subList(from, Math.min(suspects.size(), from + PAGE_ROWS));
      Object[] parameters =
          Stream.of(arrays(page), List.of(page.size()), rowsParameters)
              .flatMap(List::stream)
              .toArray();
      for (Map.Entry<Integer, T> entry :
          session.query(sql, row -> Map.entry(row.getInt(1), reader.read(row)), parameters)) {
        found.put(from + entry.getKey(), entry.getValue());
      }
    }
    return found;
  }

  private static String keyElements(CatalogTable.Column column) {
    return column.target().type().isEnum()
        ? "pg_catalog.unnest(?::pg_catalog.text[])"
        : ComparedColumns.elements(column);
  }

  /** SQL that matches a key column. An unknown enum label finds no row, where a cast would fail. */
  private String matches(CatalogTable.Column column) {
    String value = "s." + alias(column);
    if (column.target().type().isEnum()) {
      value =
          "(select e from pg_catalog.unnest(pg_catalog.enum_range(null::%s)) e where e::pg_catalog.text operator(pg_catalog.=) %s)"
              .formatted(SqlNames.quote(column.baseType()), value);
    }
    return column.equalTo("t." + column.quoted(), value);
  }

  private String alias(CatalogTable.Column column) {
    return "k" + key.indexOf(column);
  }

  private List<BinaryArrayParameter> arrays(List<SuspectKey> suspects) {
    return BinaryArrayParameter.transpose(
        compared.keys(suspects.stream().map(suspect -> suspect.keyTuple).toList()));
  }

  private String withNullKey() {
    return "%s t where %s and (%s)".formatted(compared.table().only(), isActive, keyIsNull());
  }

  private String keyIsNull() {
    return SqlNames.join(key, " or ", column -> "t." + SqlNames.quote(column.name()) + " is null");
  }

  /** A domain over an enum has no operator of its own. */
  private static String ordered(CatalogTable.Column column) {
    return "t."
        + SqlNames.quote(column.name())
        + (column.target().type().isEnum() ? "::" + SqlNames.quote(column.baseType()) : "");
  }

  private static String digest(List<CatalogTable.Column> columns) {
    return RowImage.digest(columns, "t.");
  }

  /** Converts a binary record to a COPY tuple, which has a shorter count and no type OIDs. */
  private byte[] tuple(byte[] record) {
    ByteBuffer tuple =
        ByteBuffer.allocate(
            record.length - Integer.BYTES * (key.size() + 1) + TupleLayout.HEADER_BYTES);
    tuple.putShort((short) key.size());
    for (int at = 2 * Integer.BYTES;
        at < record.length;
        at = TupleLayout.fieldEnd(record, at) + Integer.BYTES) {
      tuple.put(record, at, TupleLayout.fieldEnd(record, at) - at);
    }
    return tuple.array();
  }
}
