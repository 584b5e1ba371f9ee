package espelho.commit;

import espelho.commit.store.BlockedRows;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;

/**
 * The rows that are blocked when a write begins, and which rows may go on waiting.
 *
 * @param rows by source table
 * @param nowMillis dates the rows that this write blocks
 * @param overdueMillis a row blocked since then, or earlier, is rejected if it is still blocked
 * @param maxBytes if more than this would wait, all are overdue
 */
public record BlockedRowWait(
    Map<TableName, List<BlockedRows>> rows, long nowMillis, long overdueMillis, long maxBytes) {
  /** Nothing is blocked, and nothing may wait. */
  public static final BlockedRowWait NONE =
      new BlockedRowWait(Map.of(), 0, Long.MAX_VALUE, Long.MAX_VALUE);

  public BlockedRowWait with(Map<TableName, List<BlockedRows>> others) {
    return new BlockedRowWait(others, nowMillis, overdueMillis, maxBytes);
  }

  public boolean isOverLimit() {
    return rows.values().stream()
            .flatMap(List::stream)
            .mapToLong(blocked -> blocked.batch().tuples().length)
            .sum()
        > maxBytes;
  }
}
