package espelho.commit.target;

import espelho.commit.store.BlockedRows;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;

/**
 * Tells a write which rows a unique index has blocked so far, and which may stay blocked.
 *
 * @param rows by source table
 * @param nowMillis the timestamp for rows that this write blocks
 * @param overdueMillis a row blocked since then or earlier is rejected if it is still blocked
 * @param maxBytes if the blocked rows exceed this size, all are overdue
 */
public record BlockedRowWaitPolicy(
    Map<TableName, List<BlockedRows>> rows, long nowMillis, long overdueMillis, long maxBytes) {
  /** No row is blocked, and any conflict is rejected at once. */
  public static final BlockedRowWaitPolicy NONE =
      new BlockedRowWaitPolicy(Map.of(), 0, Long.MAX_VALUE, Long.MAX_VALUE);

  public BlockedRowWaitPolicy withRows(Map<TableName, List<BlockedRows>> others) {
    return new BlockedRowWaitPolicy(others, nowMillis, overdueMillis, maxBytes);
  }

  public boolean isOverLimit() {
    return rows.values().stream()
            .flatMap(List::stream)
            .mapToLong(blocked -> blocked.batch().tuples().length)
            .sum()
        > maxBytes;
  }
}
