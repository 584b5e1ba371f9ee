package espelho.ops.verify;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Gathers source rows, so that working out their digests costs at most one statement for many. */
final class DigestBuffer {
  private static final int MOST_ROWS = 2_000;
  private static final int MOST_BYTES = 4 << 20;

  private final SourceRowDigester digests;
  private final List<SourceRow> rows = new ArrayList<>();
  private final List<BiConsumer<SourceRow, RowDigest>> takers = new ArrayList<>();
  private long bytes;

  DigestBuffer(SourceRowDigester digests) {
    this.digests = digests;
  }

  /**
   * The takers are called in the order in which their rows came, at the latest by {@link #flush}.
   */
  void add(SourceRow row, BiConsumer<SourceRow, RowDigest> taker) {
    rows.add(row);
    takers.add(taker);
    bytes += row.keyed().weight();
    if (rows.size() >= MOST_ROWS || bytes >= MOST_BYTES) {
      flush();
    }
  }

  void flush() {
    List<RowDigest> found = digests.of(rows);
    for (int i = 0; i < found.size(); i++) {
      takers.get(i).accept(rows.get(i), found.get(i));
    }
    rows.clear();
    takers.clear();
    bytes = 0;
  }
}
