package espelho.tools.verify;

import espelho.config.QuerySettings;
import espelho.config.SqlServerSettings;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.postgres.CatalogueTable;
import espelho.postgres.Errors;
import espelho.postgres.LiveTables;
import espelho.postgres.Session;
import espelho.tools.Observer;
import espelho.tools.Subject;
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
public final class Verification {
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

  private final Subject subject;
  private final Options options;
  private final Observer observer;
  private final Counterpart origin;
  private final LiveTables live;
  private final RepairWrites writes;
  private final int readers;
  private final Map<Comparison, List<Suspect>> backlog = new LinkedHashMap<>();
  private int suspects;
  private long backlogSince;

  private Verification(Subject subject, Options options, Observer observer, Counterpart origin)
      throws SQLException {
    this.subject = subject;
    this.options = options;
    this.observer = observer;
    this.origin = origin;
    live = LiveTables.read(subject.session(), subject.tables());
    writes = new RepairWrites(subject, live);
    readers =
        Math.min(
            MOST_READERS,
            Objects.requireNonNullElse(
                subject.pipeline().parallelism(), Runtime.getRuntime().availableProcessors()));
  }

  /** Says why this pipeline cannot be verified at all, if it cannot. */
  public static void check(Subject subject, Findings findings) {
    if (subject.pipeline().source() instanceof SqlServerSettings && subject.replica().isEmpty()) {
      Findings.Finding none = Subject.noRecord(subject.pipeline());
      findings.problem(none.what(), none.remedy());
    }
  }

  /** One report for each of these tables. The source is not a topic. */
  public static List<TableReport> run(
      Subject subject, List<TableBinding> tables, Options options, Observer observer) {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (Counterpart origin = origin(subject, observer);
        Session scanning = subject.connect()) {
      Verification verification = new Verification(subject, options, observer, origin);
      List<TableReport> reports = new ArrayList<>();
      for (TableBinding table : tables) {
        String place = "table " + (reports.size() + 1) + " of " + tables.size() + ", ";
        reports.add(
            verification.compare(
                table, threads, scanning, activity -> observer.progress(place + activity)));
      }
      verification.settle();
      origin.noteWhole(reports.stream().filter(TableReport::provesWhole).toList());
      return reports;
    } catch (SQLException e) {
      throw Errors.explain(e, "being compared");
    } finally {
      threads.shutdown();
    }
  }

  private static Counterpart origin(Subject subject, Observer observer) {
    return subject.pipeline().source() instanceof QuerySettings query
        ? new QueryOrigin(subject, query, observer)
        : new CaptureOrigin(subject, (SqlServerSettings) subject.pipeline().source(), observer);
  }

  private TableReport compare(
      TableBinding table, ExecutorService threads, Session scanning, Observer placed)
      throws SQLException {
    TableReport report = new TableReport(table);
    Optional<String> incomparable = origin.incomparable(table);
    if (incomparable.isPresent()) {
      report.skip(incomparable.get());
      return report;
    }
    try {
      CatalogueTable target = live.writer(table.source()).table();
      Original original = origin.open(table, target, report);
      Compared compared = Compared.of(table, target, original);
      Comparison comparison = new Comparison(original, compared, subject.session(), report);
      try (Scan scan = new Scan(comparison, placed)) {
        scan.run(threads, readers, scanning);
        long keyless = comparison.target().countKeyless();
        report.scanned(scan.source.count(), scan.target.count() + keyless);
        settleKeyless(comparison, keyless);
        long shared =
            new Pairing(table, MEMORY_BYTES, suspect -> suspect(comparison, suspect))
                .pair(scan.source, scan.target);
        if (shared > 0 && !original.deduplicates()) {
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
    } catch (Doubt doubt) {
      report.doubt(doubt.reason());
    }
    if (suspects > 0 && System.nanoTime() - backlogSince > LONGEST_BACKLOG.toNanos()) {
      settle();
    }
    return report;
  }

  /** The job never writes such a row, so there is no race with it. */
  private void settleKeyless(Comparison comparison, long rows) throws SQLException {
    if (rows > 0) {
      comparison.report().count(Difference.Kind.EXTRA, rows);
      comparison
          .report()
          .note("Rows with a NULL in their key (" + rows + ") count as extra, and are not listed.");
      if (options.repair()) {
        Original original = comparison.original();
        Optional<String> refusal = original.unrepairable().or(original::keepsExtras);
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

  private void suspect(Comparison comparison, Suspect suspect) {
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
            new Recheck(comparison, options.mostListed(), observer)
                .run(its, options.repair() ? writes : null);
          } catch (Doubt doubt) {
            comparison.report().doubt(doubt.reason());
          } catch (SQLException e) {
            throw Errors.explain(e, "reading " + comparison.report().target());
          }
        });
    backlog.clear();
    suspects = 0;
  }
}
