package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/**
 * The {@code verify} command's comparison. It scans each table once on both sides, and rechecks the
 * keys that do not match after the job has applied everything up to the scan.
 */
public final class TableVerifier {
  /** {@code maxListed} is the most differences to describe for each table. */
  public record Options(boolean repair, int maxListed) {}

  private static final int MAX_READERS = 8;
  private static final long MEMORY_BYTES = 64 << 20;
  private static final int MAX_SUSPECTS = 100_000;

  /**
   * Each wait for the job takes seconds, so the suspects of small tables share one; but only for
   * this long, since the changes to read accumulate.
   */
  private static final Duration MAX_BACKLOG_AGE = Duration.ofMinutes(1);

  private final InspectedPipeline inspected;
  private final Options options;
  private final ToolProgressListener listener;
  private final ComparisonSource source;
  private final LockedTables locked;
  private final int readers;
  private final Map<TableComparison, List<SuspectKey>> backlog = new LinkedHashMap<>();
  private int suspects;
  private long backlogSince;

  private TableVerifier(
      InspectedPipeline inspected,
      Options options,
      ToolProgressListener listener,
      ComparisonSource source)
      throws SQLException {
    this.inspected = inspected;
    this.options = options;
    this.listener = listener;
    this.source = source;
    locked =
        options.repair()
            ? LockedTables.read(inspected.session(), inspected.tables())
            : LockedTables.forReading(inspected.session(), inspected.tables());
    int cores = Runtime.getRuntime().availableProcessors();
    readers =
        Math.min(
            MAX_READERS, Objects.requireNonNullElse(inspected.pipeline().parallelism(), cores));
  }

  public static VerifyReport run(
      InspectedPipeline inspected,
      ComparisonSource.Factory sourceFactory,
      List<TableBinding> tables,
      Options options,
      ToolProgressListener listener) {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (ComparisonSource source = sourceFactory.open(inspected, listener);
        PostgresSession scanning = inspected.connect()) {
      TableVerifier verifier = new TableVerifier(inspected, options, listener, source);
      List<TableComparisonReport> reports = new ArrayList<>();
      for (TableBinding table : tables) {
        String prefix = "table " + (reports.size() + 1) + " of " + tables.size() + ", ";
        ToolProgressListener tableListener = activity -> listener.report(prefix + activity);
        reports.add(verifier.compare(table, threads, scanning, tableListener));
      }
      verifier.recheckBacklog();
      source.recordVerified(
          reports.stream().filter(TableComparisonReport::provesComplete).toList());
      return new VerifyReport(reports);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "being compared");
    } finally {
      threads.shutdown();
    }
  }

  private TableComparisonReport compare(
      TableBinding table,
      ExecutorService threads,
      PostgresSession scanning,
      ToolProgressListener tableListener)
      throws SQLException {
    TableComparisonReport report = new TableComparisonReport(table);
    Optional<String> incomparable = source.reasonToSkip(table);
    if (incomparable.isPresent()) {
      report.skip(incomparable.get());
      return report;
    }
    try {
      TableComparison comparison = new TableComparison(inspected, locked, source, report, listener);
      Supplier<DigestScan> scanner =
          () -> new DigestScan(comparison, tableListener).run(threads, readers, scanning);
      if (table.key().isEmpty()) {
        new KeylessComparison(comparison, source, MEMORY_BYTES).run(scanner, options.repair());
      } else {
        compareByKey(comparison, scanner);
      }
    } catch (InconclusiveException e) {
      report.noteInconclusive(e.reason());
    }
    if (suspects > 0 && System.nanoTime() - backlogSince > MAX_BACKLOG_AGE.toNanos()) {
      recheckBacklog();
    }
    return report;
  }

  private void compareByKey(TableComparison comparison, Supplier<DigestScan> scanner)
      throws SQLException {
    TableComparisonReport report = comparison.report;
    try (DigestScan scan = scanner.get()) {
      comparison.handleNullKeys(options.repair());
      DuplicateKeys repeated =
          new DigestJoin(report.table, MEMORY_BYTES, suspect -> addSuspect(comparison, suspect))
              .join(scan.source, scan.target);
      long duplicateKeys =
          comparison.sourceTable.deduplicates()
              ? repeated.count()
              : repeated.confirm(comparison.sourceTable);
      String duplicates = "Some keys have several source rows (" + duplicateKeys + ")";
      if (duplicateKeys > 0 && !comparison.sourceTable.deduplicates()) {
        report.noteInconclusive(
            duplicates
                + ", and the target can hold only one of each. Correct primary_key, or the type of the target's key.");
      } else if (duplicateKeys > 0) {
        report.note(duplicates + ". The target's row was taken as right if it equals one of them.");
      }
    }
  }

  private void addSuspect(TableComparison comparison, SuspectKey suspect) {
    backlog.computeIfAbsent(comparison, none -> new ArrayList<>()).add(suspect);
    if (suspects++ == 0) {
      backlogSince = System.nanoTime();
    }
    if (suspects >= MAX_SUSPECTS) {
      recheckBacklog();
    }
  }

  private void recheckBacklog() {
    if (suspects > 0) {
      source.awaitTargetCaughtUp();
    }
    backlog.forEach(
        (comparison, keys) -> {
          try {
            comparison.recheck(keys, options);
          } catch (InconclusiveException e) {
            comparison.report.noteInconclusive(e.reason());
          } catch (SQLException e) {
            throw PostgresErrors.explain(e, "reading " + comparison.report.target());
          }
        });
    backlog.clear();
    suspects = 0;
  }
}
