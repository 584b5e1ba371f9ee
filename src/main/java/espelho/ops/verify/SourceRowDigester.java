package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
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
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Computes, for source rows, the digests that PostgreSQL would give for them once stored. Not
 * thread-safe, but several instances may share one session.
 */
final class SourceRowDigester {
  private static final int NUMERIC_INFINITE = 0xd0;
  private static final int NUMERIC_MINUS_INFINITE = 0xf0;

  /** PostgreSQL sends an infinity with this display scale, whatever it was given. */
  private static final byte INFINITE_SCALE = 32;

  private final ComparedColumns compared;
  private final PostgresSession session;
  private final List<CatalogTable.Column> columns;
  private final int[] types;
  private final boolean[] padded;
  private final boolean[] numeric;
  private final int[] normalizedColumns;
  private final ByteBuffer intBuffer = ByteBuffer.allocate(2 * Integer.BYTES);
  private final MessageDigest sha256;

  SourceRowDigester(ComparedColumns compared, PostgresSession session) {
    this.compared = compared;
    this.session = session;
    columns = compared.columns();
    types =
        columns.stream()
            .map(ComparedColumns::comparedAs)
            .mapToInt(BinaryArrayParameter::typeOid)
            .toArray();
    padded = new boolean[types.length];
    numeric = new boolean[types.length];
    for (int i = 0; i < types.length; i++) {
      padded[i] = columns.get(i).target().type().name().equals("bpchar");
      numeric[i] = ComparedColumns.comparedAs(columns.get(i)) == WireType.NUMERIC;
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

  /** One digest for each row. */
  List<RowDigest> of(List<SourceRow> rows) {
    List<RowDigest> digests = new ArrayList<>(rows.size());
    for (byte[] tuple : canonical(rows)) {
      digests.add(
          tuple.length == 0
              ? RowDigest.REJECTED
              : digest(tuple, TupleLayout.HEADER_BYTES, 0, types.length));
    }
    return digests;
  }

  /** One digest for each column, or none for a rejected row. */
  List<RowDigest> ofColumns(SourceRow row) {
    byte[] tuple = canonical(List.of(row)).get(0);
    List<RowDigest> digests = new ArrayList<>();
    for (int column = 0, at = TupleLayout.HEADER_BYTES;
        at < tuple.length;
        column++, at = TupleLayout.fieldEnd(tuple, at)) {
      digests.add(digest(tuple, at, column, column + 1));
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

  /**
   * Each row's tuple, with values normalized by PostgreSQL where only it can; empty for a rejected
   * row.
   */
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
    String values =
        Arrays.stream(normalizedColumns)
            .mapToObj(columns::get)
            .map(
                column ->
                    "%s::%s::pg_catalog.text"
                        .formatted(
                            ComparedColumns.elements(column), column.target().type().declared()))
            .collect(Collectors.joining(", "));
    Iterator<byte[]> next = tuples.iterator();
    try {
      synchronized (session) {
        return session.query(
            "select " + values,
            row -> withNormalizedValues(next.next(), row),
            Arrays.stream(normalizedColumns).mapToObj(arrays::get).toArray());
      }
    } catch (SQLException e) {
      if (!PostgresErrors.isDataError(e)) {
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

  private byte[] withNormalizedValues(byte[] tuple, ResultSet normalized) throws SQLException {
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
