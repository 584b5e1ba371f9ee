package espelho.ops.verify;

import espelho.model.TableBinding;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The findings of one table's comparison: counts, sample differences, notes and the verdict. */
public final class TableReport {
  /** From best to worst. */
  public enum Verdict {
    /** The target is not meant to equal the source. */
    SKIPPED,
    EQUAL,
    REPAIRED,
    UNSURE,
    DIFFERENT;

    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final TableBinding table;
  private final Map<RowDifference.Kind, Long> found = new EnumMap<>(RowDifference.Kind.class);
  private final List<RowDifference> listed = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();
  private boolean skipped;
  private boolean inconclusive;
  private long sourceRows;
  private long targetRows;
  private long repaired;
  private long superseded;
  private long pending;
  private long outsideWindow;

  TableReport(TableBinding table) {
    this.table = table;
  }

  public TableName source() {
    return table.source();
  }

  public TableName target() {
    return table.target();
  }

  public Verdict verdict() {
    if (differences() > repaired + superseded) {
      return Verdict.DIFFERENT;
    } else if (inconclusive || pending > 0) {
      return Verdict.UNSURE;
    } else if (differences() > 0) {
      return Verdict.REPAIRED;
    }
    return skipped ? Verdict.SKIPPED : Verdict.EQUAL;
  }

  /** Whether the target is now known to hold every row and value of the source. */
  public boolean provesComplete() {
    return (verdict() == Verdict.EQUAL || verdict() == Verdict.REPAIRED) && outsideWindow == 0;
  }

  public long sourceRows() {
    return sourceRows;
  }

  public long targetRows() {
    return targetRows;
  }

  public long found(RowDifference.Kind kind) {
    return found.getOrDefault(kind, 0L);
  }

  public long differences() {
    return found.values().stream().mapToLong(Long::longValue).sum();
  }

  public long repaired() {
    return repaired;
  }

  /** Differences that were not repaired because the job will write a newer change. */
  public long superseded() {
    return superseded;
  }

  /** Rows that have changed at the source, and that the job has not reached. */
  public long pending() {
    return pending;
  }

  /**
   * Source rows that are missing or different in the target, but outside every configured window.
   */
  public long outsideWindow() {
    return outsideWindow;
  }

  public List<RowDifference> listed() {
    return List.copyOf(listed);
  }

  public List<String> notes() {
    return List.copyOf(notes);
  }

  void skip(String reason) {
    skipped = true;
    note(reason);
  }

  void noteInconclusive(String reason) {
    inconclusive = true;
    note(reason);
  }

  /**
   * Adds a note, up to a limit. Rejection messages contain no values, so a table has few distinct
   * ones.
   */
  synchronized void note(String note) {
    if (notes.size() < 20) {
      notes.add(note);
    }
  }

  /** Notes the source columns that have no target column and are not in exclude_columns. */
  void noteUnreplicated(List<String> sourceColumns) {
    List<String> names =
        sourceColumns.stream()
            .filter(name -> !table.rules().excludes(name))
            .filter(name -> table.rules().candidates(name, table.columns()).isEmpty())
            .toList();
    if (!names.isEmpty()) {
      note(
          "These source columns are not in the target, and were not compared: "
              + String.join(", ", names)
              + ". Add them to the target, or to exclude_columns.");
    }
  }

  void scanned(long inSource, long inTarget) {
    sourceRows = inSource;
    targetRows = inTarget;
  }

  synchronized void count(RowDifference.Kind kind, long rows) {
    found.merge(kind, rows, Long::sum);
  }

  void list(RowDifference difference) {
    listed.add(difference);
  }

  void countRepaired(long rows) {
    repaired += rows;
  }

  void countSuperseded(long rows) {
    superseded += rows;
  }

  void countOutsideWindow(long rows) {
    outsideWindow += rows;
  }

  void countPending(long rows) {
    pending += rows;
  }
}
