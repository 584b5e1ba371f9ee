package espelho.ops.selftest;

import espelho.config.TableMapping;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.SourceCommit;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.model.CheckFindings;
import espelho.model.Lsn;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.ops.selftest.SelfTestReport.Result;
import espelho.ops.selftest.SelfTestReport.Section;
import espelho.report.PluralFormat;
import espelho.source.sqlserver.SqlServerChangeSource;
import espelho.source.sqlserver.reader.CapturedTable;
import espelho.source.sqlserver.reader.ShapingCheck;
import espelho.source.sqlserver.reader.TableProbe;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** The read-only checks of a {@code sqlserver_cdc} source's tables. */
record CapturedTablesCheck(SelfTestRun run, List<TableMapping> tables, boolean deadLetters) {
  private static final int SAMPLE_ROWS = 100;

  void perform() {
    List<TableName> names = tables.stream().map(TableMapping::source).toList();
    SqlServerCatalog reader = new SqlServerCatalog(run.session, names);
    CaptureCatalog catalog =
        run.attempt(
                Section.START_UP,
                "catalog",
                () -> reader.isCaptureEnabled() ? reader.readCaptured() : CaptureCatalog.EMPTY)
            .orElse(null);
    if (catalog == null) {
      return;
    }
    CheckFindings findings = new CheckFindings();
    List<TableBinding> bindings =
        tables.stream()
            .map(
                table ->
                    FlatBinding.of(
                            table.source(), table.primaryKey(), table.columns(), catalog, findings)
                        .withShaping(table.shaping()))
            .map(binding -> deadLetters ? binding.withDeadLetters() : binding)
            .toList();
    SqlServerChangeSource source =
        new SqlServerChangeSource(run.session.settings(), bindings, ZoneOffset.UTC);
    run.attempt(Section.START_UP, "tables", () -> source.checkOn(run.session, findings))
        .ifPresent(unused -> run.report("tables", findings));
    run.check(Section.START_UP, "init and cutover", () -> readForTools(reader));

    List<TableProbe> probes = new ArrayList<>();
    for (TableBinding binding : bindings) {
      if (!binding.key().isEmpty()) {
        CapturedTable.choose(binding, catalog, instance -> instance.start() != null)
            .filter(
                captured -> new ShapingCheck(captured, source.settings().sourceIdentity()).passes())
            .ifPresent(
                captured -> probes.add(new TableProbe(source.settings(), run.session, captured)));
      }
    }
    if (probes.isEmpty()) {
      Result none = Result.skipped("No mapped table can be read yet.");
      run.report.add(Section.CHUNKS, "chunks", none);
      run.report.add(Section.REPLAY, "replay", none);
      return;
    }
    run.check(Section.START_UP, "capture job", () -> captureJob(source, probes));
    run.check(Section.START_UP, "first rows", () -> firstRows(probes));
    timeChunks(
        Collections.max(
            probes, Comparator.comparingLong(probe -> probe.captured().table().estimatedRows())));
    for (TableProbe probe : probes) {
      run.check(
          Section.REPLAY,
          probe.captured().binding().source().toString(),
          new ReplayCheck(run, probe)::compare);
    }
  }

  private static Result readForTools(SqlServerCatalog catalog) throws SQLException {
    catalog.primaryKeys();
    catalog.counters(new CheckFindings());
    return Result.ok(
        "They can read the catalog, which shows "
            + PluralFormat.count(catalog.userTables().size(), "table")
            + ".");
  }

  /** Asks what {@code status} asks, from the last commit. */
  private Result captureJob(SqlServerChangeSource source, List<TableProbe> probes)
      throws SQLException, InterruptedException {
    CaptureJobMonitor capture = new CaptureJobMonitor(run.session);
    Lsn last = capture.lastCommit().map(SourceCommit::lsn).orElse(LsnArithmetic.LOWEST);
    capture.commitsFrom(last, 1);
    source.backlog(
        run.session,
        probes.stream().map(probe -> probe.captured().binding().source()).toList(),
        last);
    if (capture.maySeeScans() && !capture.server().isSecondary()) {
      run.awaitCapture();
      return Result.ok("It has just scanned the log.");
    }
    return capture.staysStalled()
        ? Result.failed(capture.explainStall().toString())
        : Result.ok("It has captured an entry in the last six minutes.");
  }

  private static Result firstRows(List<TableProbe> probes) throws SQLException {
    long total = 0;
    for (TableProbe probe : probes) {
      AtomicInteger rows = new AtomicInteger();
      probe.scan(row -> rows.incrementAndGet() < SAMPLE_ROWS);
      total += rows.get();
    }
    return Result.ok(
        "Decoded %s of %s."
            .formatted(
                PluralFormat.count(total, "row"), PluralFormat.count(probes.size(), "table")));
  }

  private void timeChunks(TableProbe largest) {
    new ChunkTimer(run, largest.captured().table(), "", largest.captured().filter().isPresent())
        .run(
            more -> largest.scan(row -> more.test(row.weight())),
            () ->
                largest.planChunks().stream()
                    .<ChunkTimer.Read>map(
                        chunk -> more -> largest.readChunk(chunk, row -> more.test(row.weight())))
                    .toList());
  }
}
