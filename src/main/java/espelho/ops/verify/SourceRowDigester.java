package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.ColumnText;
import espelho.connector.postgres.catalog.LiteralLossCheck;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.RowImage;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.SourcePosition;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Computes, for source rows, the digests that PostgreSQL would give for them once stored. Rows are
 * batched, since some types need a query. Not thread-safe, but instances may share one session.
 */
final class SourceRowDigester {
  private static final int BATCH_ROWS = 2_000;
  private static final int BATCH_BYTES = 4 << 20;
  private static final int NUMERIC_INFINITE = 0xd0;
  private static final int NUMERIC_MINUS_INFINITE = 0xf0;

  /** PostgreSQL sends an infinity with this display scale, whatever it was given. */
  private static final byte INFINITE_SCALE = 32;

  private final ComparedColumns compared;
  private final List<LiteralLossCheck> lossChecks;
  private final PostgresSession session;
  private final Consumer<String> notes;
  private final List<CatalogTable.Column> columns;
  private final int[] types;
  private final boolean[] padded;
  private final boolean[] numeric;
  private final int[] normalizedColumns;
  private final ByteBuffer intBuffer = ByteBuffer.allocate(2 * Integer.BYTES);
  private final MessageDigest sha256;
  private final List<SourceRow> waiting = new ArrayList<>();
  private final List<Consumer<RowDigest>> callbacks = new ArrayList<>();
  private long waitingBytes;

  /** {@code notes} receives the reason for each row that one of the checks rejects. */
  SourceRowDigester(
      ComparedColumns compared,
      List<LiteralLossCheck> lossChecks,
      PostgresSession session,
      Consumer<String> notes) {
    this.lossChecks = lossChecks;
    this.notes = notes;
    this.compared = compared;
    this.session = session;
    columns = compared.columns();
    types = new int[columns.size()];
    padded = new boolean[types.length];
    numeric = new boolean[types.length];
    for (int i = 0; i < types.length; i++) {
      WireType type = RowImage.comparedAs(columns.get(i));
      types[i] = BinaryArrayParameter.typeOid(type);
      padded[i] = RowImage.isPadded(columns.get(i));
      numeric[i] = type == WireType.NUMERIC;
    }
    normalizedColumns =
        IntStream.range(0, types.length)
            .filter(i -> ComparedColumns.needsServer(columns.get(i)))
            .toArray();
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every Java has SHA-256.", e);
    }
  }

  /** The callbacks run in the order of their rows, at the latest in {@link #flush}. */
  void add(SourceRow row, Consumer<RowDigest> callback) {
    waiting.add(row);
    callbacks.add(callback);
    waitingBytes += row.requireChange().weight();
    if (waiting.size() >= BATCH_ROWS || waitingBytes >= BATCH_BYTES) {
      flush();
    }
  }

  void flush() {
    Iterator<Consumer<RowDigest>> callback = callbacks.iterator();
    for (byte[] tuple : canonical(waiting)) {
      RowDigest digest =
          tuple.length == 0
              ? RowDigest.REJECTED
              : digest(tuple, TupleLayout.HEADER_BYTES, 0, types.length);
      callback.next().accept(digest);
    }
    waiting.clear();
    callbacks.clear();
    waitingBytes = 0;
  }

  /** One digest for each column, or none for a rejected row. */
  List<RowDigest> ofColumns(SourceRow row) {
    byte[] tuple = canonical(List.of(row)).get(0);
    List<RowDigest> digests = new ArrayList<>();
    for (int at = TupleLayout.HEADER_BYTES;
        at < tuple.length;
        at = TupleLayout.fieldEnd(tuple, at)) {
      digests.add(digest(tuple, at, digests.size(), digests.size() + 1));
    }
    return digests;
  }

  private RowDigest digest(byte[] tuple, int start, int fromColumn, int toColumn) {
    sha256.update(intBuffer.putInt(0, toColumn - fromColumn).array(), 0, Integer.BYTES);
    for (int column = fromColumn, at = start;
        column < toColumn;
        column++, at = TupleLayout.fieldEnd(tuple, at)) {
      int value = at + Integer.BYTES;
      int length = TupleLayout.fieldLength(tuple, at);
      while (padded[column] && length > 0 && tuple[value + length - 1] == ' ') {
        length--;
      }
      sha256.update(intBuffer.putInt(0, types[column]).putInt(Integer.BYTES, length).array());
      if (numeric[column] && length > 0 && isInfinite(tuple[value + 4] & 0xff)) {
        sha256.update(tuple, value, length - 1);
        sha256.update(INFINITE_SCALE);
      } else if (length > 0) {
        sha256.update(tuple, value, length);
      }
    }
    return RowDigest.of(sha256.digest());
  }

  private static boolean isInfinite(int sign) {
    return sign == NUMERIC_INFINITE || sign == NUMERIC_MINUS_INFINITE;
  }

  /** Each row's tuple, normalized by PostgreSQL where only it can; empty for a rejected row. */
  private List<byte[]> canonical(List<SourceRow> rows) {
    List<byte[]> accepted =
        rows.stream()
            .filter(row -> row.rejection() == null)
            .map(row -> row.requireChange().tuple())
            .toList();
    Iterator<byte[]> tuples =
        (normalizedColumns.length == 0 || accepted.isEmpty() ? accepted : normalize(accepted))
            .iterator();
    return rows.stream().map(row -> row.rejection() == null ? tuples.next() : new byte[0]).toList();
  }

  private List<byte[]> normalize(List<byte[]> tuples) {
    BatchBuilder batch =
        new BatchBuilder(compared.binding().source(), Batch.Kind.UPSERT, compared.shape());
    tuples.forEach(tuple -> batch.add(tuple, SourcePosition.SNAPSHOT));
    List<BinaryArrayParameter> arrays = BinaryArrayParameter.transpose(batch.build());
    Iterator<byte[]> next = tuples.iterator();
    try {
      synchronized (session) {
        return session.query(
            normalizingQuery(), row -> withNormalizedValues(next.next(), row), parameters(arrays));
      }
    } catch (SQLException e) {
      if (!PostgresErrors.isDataError(e)
          && (!PostgresErrors.mayBeDataError(e) || failsWithoutValues(arrays))) {
        throw PostgresErrors.explain(e, "reading values for " + compared.binding().target());
      }
      int half = tuples.size() / 2;
      return half == 0
          ? List.of(new byte[0])
          : Stream.concat(
                  normalize(tuples.subList(0, half)).stream(),
                  normalize(tuples.subList(half, tuples.size())).stream())
              .toList();
    }
  }

  /** Tells a fault of the statement, such as a dropped type, from text that a type refuses. */
  private boolean failsWithoutValues(List<BinaryArrayParameter> arrays) {
    try {
      synchronized (session) {
        session.execute(normalizingQuery() + " limit 0", parameters(arrays));
      }
      return false;
    } catch (SQLException again) {
      return true;
    }
  }

  private Object[] parameters(List<BinaryArrayParameter> arrays) {
    return Arrays.stream(normalizedColumns).mapToObj(arrays::get).toArray();
  }

  /** Selects each normalized column's text, and then the result of each loss check. */
  private String normalizingQuery() {
    List<String> encoded = new ArrayList<>();
    List<String> selected = new ArrayList<>();
    for (int i : normalizedColumns) {
      CatalogTable.Column column = columns.get(i);
      encoded.add(ComparedColumns.encodedElements(column) + " as " + column.quoted());
      selected.add(ColumnText.stored(column, column.quoted()));
    }
    lossChecks.forEach(check -> selected.add(check.alters(check.column().quoted())));
    return "select %s from (select %s) encoded"
        .formatted(String.join(", ", selected), String.join(", ", encoded));
  }

  private byte[] withNormalizedValues(byte[] tuple, ResultSet normalized) throws SQLException {
    for (int i = 0; i < lossChecks.size(); i++) {
      if (normalized.getBoolean(normalizedColumns.length + i + 1)) {
        notes.accept(lossChecks.get(i).message());
        return new byte[0];
      }
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream(tuple.length);
    out.write(tuple, 0, TupleLayout.HEADER_BYTES);
    for (int column = 0, at = TupleLayout.HEADER_BYTES;
        at < tuple.length;
        column++, at = TupleLayout.fieldEnd(tuple, at)) {
      int index = Arrays.binarySearch(normalizedColumns, column);
      String text = index < 0 ? null : normalized.getString(index + 1);
      if (text == null) {
        out.write(tuple, at, TupleLayout.fieldEnd(tuple, at) - at);
      } else {
        byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
        out.write(intBuffer.putInt(0, utf8.length).array(), 0, Integer.BYTES);
        out.writeBytes(utf8);
      }
    }
    return out.toByteArray();
  }
}
