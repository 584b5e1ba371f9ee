package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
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

/**
 * Compares tables. Each is read once on both sides; the keys that do not match are suspects until
 * the replica has passed the point at which they were read.
 */
public final class Verifier {
  /**
   * What to do besides comparing.
   *
   * @param mostListed how many of each table's differences are described
   */
  public record Options(boolean repair, int mostListed) {}

  private static final int MOST_READERS = 8;
  private static final long MEMORY_BYTES = 64 << 20;
  private static final int MOST_SUSPECTS = 100_000;

  /**
   * Each wait for the replica takes seconds, so small tables share one; but not for long, or the
   * changes to read pile up.
   */
  private static final Duration LONGEST_BACKLOG = Duration.ofMinutes(1);

  private final InspectedPipeline inspected;
  private final Options options;
  private final ProgressListener listener;
  private final ComparisonSource origin;
  private final LockedTables live;
  private final RepairTransactions writes;
  private final int readers;
  private final Map<TableComparison, List<SuspectKey>> backlog = new LinkedHashMap<>();
  private int suspects;
  private long backlogSince;

  private Verifier(
      InspectedPipeline inspected,
      Options options,
      ProgressListener listener,
      ComparisonSource origin)
      throws SQLException {
    this.inspected = inspected;
    this.options = options;
    this.listener = listener;
    this.origin = origin;
    live = LockedTables.read(inspected.session(), inspected.tables());
    writes = new RepairTransactions(inspected, live);
    readers =
        Math.min(
            MOST_READERS,
            Objects.requireNonNullElse(
                inspected.pipeline().parallelism(), Runtime.getRuntime().availableProcessors()));
  }

  /** Says why this pipeline cannot be verified at all, if it cannot. */
  public static void check(InspectedPipeline inspected, Findings findings) {
    if (inspected.pipeline().source().hasChangeLog() && inspected.replica().isEmpty()) {
      Findings.Finding none = InspectedPipeline.noRecord(inspected.pipeline());
      findings.problem(none.what(), none.remedy());
    }
  }

  /** One report for each of these tables. */
  public static List<TableReport> run(
      InspectedPipeline inspected,
      ComparisonSource.Factory sourceFactory,
      List<TableBinding> tables,
      Options options,
      ProgressListener listener) {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (ComparisonSource origin = sourceFactory.open(inspected, listener);
        PostgresSession scanning = inspected.connect()) {
      Verifier verifier = new Verifier(inspected, options, listener, origin);
      List<TableReport> reports = new ArrayList<>();
      for (TableBinding table : tables) {
        String place = "table " + (reports.size() + 1) + " of " + tables.size() + ", ";
        reports.add(
            verifier.compare(
                table, threads, scanning, activity -> listener.progress(place + activity)));
      }
      verifier.settle();
      origin.noteWhole(reports.stream().filter(TableReport::provesWhole).toList());
      return reports;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "being compared");
    } finally {
      threads.shutdown();
    }
  }

  private TableReport compare(
      TableBinding table,
      ExecutorService threads,
      PostgresSession scanning,
      ProgressListener placed)
      throws SQLException {
    TableReport report = new TableReport(table);
    Optional<String> incomparable = origin.incomparable(table);
    if (incomparable.isPresent()) {
      report.skip(incomparable.get());
      return report;
    }
    try {
      CatalogTable target = live.writer(table.source()).table();
      ComparisonTable sourceTable = origin.open(table, target, report);
      ComparedColumns compared = ComparedColumns.of(table, target, sourceTable);
      TableComparison comparison =
          new TableComparison(sourceTable, compared, inspected.session(), report);
      try (DigestScan scan = new DigestScan(comparison, placed)) {
        scan.run(threads, readers, scanning);
        long keyless = comparison.target().countKeyless();
        report.scanned(scan.source.count(), scan.target.count() + keyless);
        settleKeyless(comparison, keyless);
        long shared =
            new DigestJoin(table, MEMORY_BYTES, suspect -> suspect(comparison, suspect))
                .pair(scan.source, scan.target);
        if (shared > 0 && !sourceTable.deduplicates()) {
          report.doubt(
              "Some keys have several source rows ("
                  + shared
                  + "), and the target can hold only one of each. Correct primary_key, or the type of the target's key.");
        } else if (shared > 0) {
          report.note(
              "Some keys have several source rows ("
                  + shared
                  + "). The target's row was taken as right if it equals one of them.");
        }
      }
    } catch (InconclusiveException doubt) {
      report.doubt(doubt.reason());
    }
    if (suspects > 0 && System.nanoTime() - backlogSince > LONGEST_BACKLOG.toNanos()) {
      settle();
    }
    return report;
  }

  /** The job never writes such a row, so there is no race with it. */
  private void settleKeyless(TableComparison comparison, long rows) throws SQLException {
    if (rows > 0) {
      comparison.report().count(RowDifference.Kind.EXTRA, rows);
      comparison
          .report()
          .note("Rows with a NULL in their key (" + rows + ") count as extra, and are not listed.");
      if (options.repair()) {
        ComparisonTable sourceTable = comparison.original();
        Optional<String> refusal = sourceTable.unrepairable().or(sourceTable::keepsExtras);
        if (refusal.isPresent()) {
          comparison.report().note(refusal.get());
        } else {
          long deleted =
              writes.commit(comparison.compared().binding(), comparison.target()::deleteKeyless);
          comparison.report().countRepaired(Math.min(rows, deleted));
        }
      }
    }
  }

  private void suspect(TableComparison comparison, SuspectKey suspect) {
    backlog.computeIfAbsent(comparison, none -> new ArrayList<>()).add(suspect);
    if (suspects++ == 0) {
      backlogSince = System.nanoTime();
    }
    if (suspects >= MOST_SUSPECTS) {
      settle();
    }
  }

  private void settle() {
    if (suspects > 0) {
      origin.letReplicaPass();
    }
    backlog.forEach(
        (comparison, its) -> {
          try {
            new SuspectKeyRecheck(comparison, options.mostListed(), listener)
                .run(its, options.repair() ? writes : null);
          } catch (InconclusiveException doubt) {
            comparison.report().doubt(doubt.reason());
          } catch (SQLException e) {
            throw PostgresErrors.explain(e, "reading " + comparison.report().target());
          }
        });
    backlog.clear();
    suspects = 0;
  }
}
