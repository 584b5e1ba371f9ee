package espelho.ops.selftest;

import espelho.model.SourceTable;
import espelho.ops.selftest.SelfTestReport.Result;
import espelho.ops.selftest.SelfTestReport.Section;
import espelho.report.PluralFormat;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongPredicate;

/**
 * Times a table's first, middle and last chunk against a plain scan of the same table. A chunk that
 * the server cannot seek to costs far more for each row, and makes the load quadratic.
 */
final class ChunkTimer {
  /** A chunk is slow if it takes this many times as long for its size, plus the allowance. */
  private static final int SLOW_FACTOR = 10;

  private static final Duration ALLOWANCE = Duration.ofSeconds(1);

  /** A table that cannot be split is one chunk, which is not read to its end. */
  private static final Duration READ_LIMIT = Duration.ofSeconds(20);

  /** Reads rows, and after each gives its size and asks whether to go on. */
  interface Read {
    void rows(LongPredicate more) throws SQLException;
  }

  private record Timing(long rows, long bytes, Duration time) {
    /** How long this read would take for the other's rows or bytes, whichever is longer. */
    double nanosFor(Timing other) {
      return (double) time.toNanos()
          * Math.max(
              (double) other.rows / Math.max(1, rows), (double) other.bytes / Math.max(1, bytes));
    }

    @Override
    public String toString() {
      return String.format(
          Locale.ROOT, "%s in %,d ms", PluralFormat.count(rows, "row"), time.toMillis());
    }
  }

  private final SelfTestRun run;
  private final SourceTable table;

  private final String prefix;
  private final boolean filtered;

  /** {@code prefix} starts the name of each line in the report. */
  ChunkTimer(SelfTestRun run, SourceTable table, String prefix, boolean filtered) {
    this.prefix = prefix;
    this.filtered = filtered;
    this.run = run;
    this.table = table;
  }

  void run(Read scan, SelfTestRun.Step<List<Read>> planner) {
    long start = System.nanoTime();
    List<Read> chunks = run.attempt(Section.CHUNKS, prefix + "plan", planner).orElse(null);
    if (chunks == null) {
      return;
    }
    run.report.add(
        Section.CHUNKS,
        prefix + "plan",
        plan(chunks.size(), Duration.ofNanos(System.nanoTime() - start)));
    int chunkRows = run.session.settings().chunkRows();
    Timing plain =
        run.attempt(Section.CHUNKS, prefix + "plain scan", () -> time(scan, chunkRows))
            .orElse(null);
    if (plain == null) {
      return;
    }
    run.report.add(Section.CHUNKS, prefix + "plain scan", Result.ok(plain.toString()));
    run.check(Section.CHUNKS, prefix + "first chunk", () -> compare(chunks.get(0), plain));
    run.check(
        Section.CHUNKS,
        prefix + "middle chunk",
        () -> chunks.size() > 2 ? compare(chunks.get(chunks.size() / 2), plain) : tooFew(chunks));
    run.check(
        Section.CHUNKS,
        prefix + "last chunk",
        () -> chunks.size() > 1 ? compare(chunks.get(chunks.size() - 1), plain) : tooFew(chunks));
  }

  private Result plan(int chunks, Duration time) {
    String detail =
        String.format(
            Locale.ROOT,
            "%s: about %s, in %s, planned in %,d ms",
            table.name(),
            PluralFormat.count(table.estimatedRows(), "row"),
            PluralFormat.count(chunks, "chunk"),
            time.toMillis());
    return chunks == 1
            && !filtered
            && table.estimatedRows() > 2L * run.session.settings().chunkRows()
        ? Result.warning(
            detail
                + ". It is read by one statement. See \"Chunks\" in docs/sqlserver.md for what lets a table be split.")
        : Result.ok(detail);
  }

  private static Result tooFew(List<Read> chunks) {
    return Result.skipped("The table has only " + PluralFormat.count(chunks.size(), "chunk") + ".");
  }

  private Result compare(Read chunk, Timing plain) throws SQLException {
    Timing first = time(chunk, Long.MAX_VALUE);
    if (!isSlow(first, plain)) {
      return Result.ok(first.toString());
    }
    // The first read may only have waited for a lock or the disk.
    Timing second = time(chunk, Long.MAX_VALUE);
    if (filtered && isSlow(second, plain)) {
      return Result.warning(
          second + ", which is slow unless most of the chunk's rows are outside the filter.");
    }
    return isSlow(second, plain)
        ? Result.failed(
            "%s, and then %s: over %d times the plain scan's cost for as much data. The server seems not to seek to the chunk, so the load would read the table many times. Update the table's statistics; if that does not help, please report this."
                .formatted(first, second, SLOW_FACTOR))
        : Result.ok(second + ", after a first read of " + first);
  }

  private static boolean isSlow(Timing chunk, Timing plain) {
    return (double) chunk.time().minus(ALLOWANCE).toNanos() > SLOW_FACTOR * plain.nanosFor(chunk);
  }

  private Timing time(Read read, long maxRows) throws SQLException {
    // A read that was cut short has dropped the connection, and a login is not what is timed.
    run.session.connection();
    long start = System.nanoTime();
    AtomicLong rows = new AtomicLong();
    AtomicLong bytes = new AtomicLong();
    read.rows(
        size -> {
          bytes.addAndGet(size);
          return rows.incrementAndGet() < maxRows
              && System.nanoTime() - start < READ_LIMIT.toNanos();
        });
    return new Timing(rows.get(), bytes.get(), Duration.ofNanos(System.nanoTime() - start));
  }
}
