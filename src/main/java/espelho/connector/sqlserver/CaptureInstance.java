package espelho.connector.sqlserver;

import espelho.model.Lsn;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of a table's change tables.
 *
 * @param start the oldest LSN that it can answer for, which cleanup raises; null until known
 * @param allowsSwitch partitions may be switched in or out, which capture does not see
 */
public record CaptureInstance(
    String name, @Nullable Lsn start, boolean allowsSwitch, List<Captured> columns) {

  /** A change table's column. It outlives its source column, and then receives only NULL. */
  public record Captured(int sourceColumnId, String name, String type) {}

  public String changeTable() {
    return "[cdc]." + SqlServerSession.quote(name + "_CT");
  }

  public boolean captures(SourceColumn column) {
    return !column.computed()
        && columns.stream().anyMatch(captured -> captured.sourceColumnId() == column.id());
  }

  /** Whether it has every change from this LSN on. */
  public boolean holdsFrom(Lsn lsn) {
    return start != null && !start.isAfter(lsn);
  }

  /** Whether it has every change that comes after this LSN. */
  public boolean holdsAfter(Lsn lsn) {
    return holdsFrom(LsnArithmetic.next(lsn));
  }
}
