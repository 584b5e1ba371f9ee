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
 * Numbers the logs that have fed a history table, in the order in which it met them. The table's
 * own positions are the only record of that, so it lasts as long as they do.
 */
final class HistoryLogNumbers {
  private static final int LAST_ERA = 9999;
  private static final int POSITION_START = TupleLayout.HEADER_BYTES + Integer.BYTES;

  private final PostgresSession session;
  private final CatalogTable table;
  private final Map<String, String> eraByLog = new HashMap<>();
  private int newest;

  private HistoryLogNumbers(PostgresSession session, CatalogTable table) {
    this.session = session;
    this.table = table;
  }

  /** The batch with each row's era filled in. */
  static Batch fillIn(PostgresSession session, CatalogTable table, Batch batch)
      throws SQLException {
    HistoryLogNumbers logNumbers = new HistoryLogNumbers(session, table);
    byte[] tuples = batch.tuples().clone();
    for (int row = 0; row < tuples.length; row = TupleLayout.end(tuples, row)) {
      int start = row + POSITION_START;
      String log =
          new String(
              tuples,
              start + HistoryPosition.ERA_DIGITS + 1,
              HistoryPosition.LOG_DIGITS,
              StandardCharsets.US_ASCII);
      System.arraycopy(
          logNumbers.of(log).getBytes(StandardCharsets.US_ASCII),
          0,
          tuples,
          start,
          HistoryPosition.ERA_DIGITS);
    }
    return new Batch(batch.table(), batch.kind(), batch.shape(), tuples, batch.origins());
  }

  /** Walks the index down from its end, one probe for each era. */
  private String of(String log) throws SQLException {
    String below = "9".repeat(HistoryPosition.PREFIX_LENGTH);
    while (!eraByLog.containsKey(log)) {
      List<String> found = session.query(prefixBelow(), row -> row.getString(1), below);
      if (found.isEmpty()) {
        eraByLog.put(log, next());
      } else {
        below = found.get(0);
        String era = below.substring(0, HistoryPosition.ERA_DIGITS);
        newest = Math.max(newest, Integer.parseInt(era));
        eraByLog.put(below.substring(HistoryPosition.ERA_DIGITS + 1), era);
      }
    }
    return requireNonNull(eraByLog.get(log));
  }

  private String next() {
    if (newest == LAST_ERA) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The history %s has been fed from %d loads and topics, which is the limit. Map its source to a new table."
              .formatted(table.name(), LAST_ERA));
    }
    return HistoryPosition.era(++newest);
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
            HistoryPosition.ERA_DIGITS,
            HistoryPosition.LOG_DIGITS);
  }
}
