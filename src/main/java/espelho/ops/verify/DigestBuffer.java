package espelho.ops.verify;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Batches source rows for the {@link SourceRowDigester}, which may need a query for each batch. */
final class DigestBuffer {
  private static final int MAX_ROWS = 2_000;
  private static final int MAX_BYTES = 4 << 20;

  private final SourceRowDigester digester;
  private final List<SourceRow> rows = new ArrayList<>();
  private final List<BiConsumer<SourceRow, RowDigest>> callbacks = new ArrayList<>();
  private long bytes;

  DigestBuffer(SourceRowDigester digester) {
    this.digester = digester;
  }

  /**
   * The callbacks run in the order in which their rows were added, at the latest in {@link #flush}.
   */
  void add(SourceRow row, BiConsumer<SourceRow, RowDigest> callback) {
    rows.add(row);
    callbacks.add(callback);
    bytes += row.requireChange().weight();
    if (rows.size() >= MAX_ROWS || bytes >= MAX_BYTES) {
      flush();
    }
  }

  void flush() {
    List<RowDigest> found = digester.of(rows);
    for (int i = 0; i < found.size(); i++) {
      callbacks.get(i).accept(rows.get(i), found.get(i));
    }
    rows.clear();
    callbacks.clear();
    bytes = 0;
  }
}
