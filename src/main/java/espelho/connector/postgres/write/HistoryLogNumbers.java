package espelho.connector.postgres.write;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.HistoryPosition;
import espelho.model.TableMode;
import espelho.model.TupleLayout;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Numbers the source logs (loads and topics) that have written to a history table, in order of
 * first appearance. The number leads each {@code _position}, so that a later log sorts after an
 * earlier one. It is stored nowhere else.
 */
final class HistoryLogNumbers {
  private static final int MAX_NUMBER = 9999;
  private static final int POSITION_START = TupleLayout.HEADER_BYTES + Integer.BYTES;

  private final PostgresSession session;
  private final CatalogTable table;
  private final Map<String, String> numberByLog = new HashMap<>();
  private int newest;

  private HistoryLogNumbers(PostgresSession session, CatalogTable table) {
    this.session = session;
    this.table = table;
  }

  /** Returns the batch with the log number filled into each row's position. */
  static Batch fillIn(PostgresSession session, CatalogTable table, Batch batch)
      throws SQLException {
    HistoryLogNumbers logNumbers = new HistoryLogNumbers(session, table);
    byte[] tuples = batch.tuples().clone();
    for (int row = 0; row < tuples.length; row = TupleLayout.end(tuples, row)) {
      int start = row + POSITION_START;
      int logStart = start + HistoryPosition.LOG_NUMBER_DIGITS + 1;
      String log =
          new String(tuples, logStart, HistoryPosition.LOG_DIGITS, StandardCharsets.US_ASCII);
      byte[] number = logNumbers.numberOf(log).getBytes(StandardCharsets.US_ASCII);
      System.arraycopy(number, 0, tuples, start, HistoryPosition.LOG_NUMBER_DIGITS);
    }
    return new Batch(batch.table(), batch.kind(), batch.shape(), tuples, batch.positions());
  }

  /** Finds or assigns a log's number. Scans the index backwards, with one probe per log. */
  private String numberOf(String log) throws SQLException {
    String below = "9".repeat(HistoryPosition.PREFIX_LENGTH);
    while (!numberByLog.containsKey(log)) {
      List<String> found = session.query(prefixBelow(), row -> row.getString(1), below);
      if (found.isEmpty()) {
        numberByLog.put(log, next());
      } else {
        below = found.get(0);
        String number = below.substring(0, HistoryPosition.LOG_NUMBER_DIGITS);
        newest = Math.max(newest, Integer.parseInt(number));
        numberByLog.put(below.substring(HistoryPosition.LOG_NUMBER_DIGITS + 1), number);
      }
    }
    return requireNonNull(numberByLog.get(log));
  }

  private String next() {
    if (newest == MAX_NUMBER) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The history %s has been fed from %d loads and topics, which is the limit. Map its source to a new table."
              .formatted(table.name(), MAX_NUMBER));
    }
    return HistoryPosition.logNumber(++newest);
  }

  private String prefixBelow() {
    return """
        select pg_catalog.left(%1$s, %2$d) from %3$s
        where %1$s operator(pg_catalog.<) ?::pg_catalog.text
          and %1$s operator(pg_catalog.~) '^[0-9]{%4$d}-[0-9]{%5$d}-'
        order by %1$s desc limit 1"""
        .formatted(
            TableMode.POSITION.name(),
            HistoryPosition.PREFIX_LENGTH,
            table.only(),
            HistoryPosition.LOG_NUMBER_DIGITS,
            HistoryPosition.LOG_DIGITS);
  }
}
