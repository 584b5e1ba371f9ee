package espelho.ops.selftest;

import espelho.config.QuerySourceSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.model.TableName;
import espelho.query.source.SourceUrl;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** What {@code selftest} runs for one pipeline: its server, and the checks of its tables. */
public final class SelfTestPlan {
  final SqlServerSettings server;
  final List<TableName> tables;
  final Consumer<SelfTestRun> tableChecks;

  private SelfTestPlan(
      SqlServerSettings server, List<TableMapping> tables, Consumer<SelfTestRun> tableChecks) {
    this.server = server;
    this.tables = tables.stream().map(TableMapping::source).toList();
    this.tableChecks = tables.isEmpty() ? SelfTestPlan::skipTables : tableChecks;
  }

  private static void skipTables(SelfTestRun run) {
    run.report.add(
        SelfTestReport.Section.START_UP,
        "tables",
        SelfTestReport.Result.skipped("The file maps none. Run init, and then selftest again."));
  }

  public static SelfTestPlan ofCapture(
      SqlServerSettings server, List<TableMapping> tables, boolean deadLetters) {
    List<TableMapping> captured = tables.stream().filter(table -> !table.isQueried()).toList();
    List<TableMapping> queried = tables.stream().filter(TableMapping::isQueried).toList();
    return new SelfTestPlan(
        server,
        tables,
        run -> {
          if (!captured.isEmpty()) {
            new CapturedTablesCheck(run, captured, deadLetters).perform();
          }
          if (!queried.isEmpty()) {
            new QueriedTablesCheck(run, queried, !captured.isEmpty()).perform();
          }
        });
  }

  /** Empty if the URL names another kind of database. */
  public static Optional<SelfTestPlan> ofQuery(
      QuerySourceSettings source, List<TableMapping> tables) {
    String url = source.url().resolve().strip();
    return url.startsWith(SourceUrl.SQL_SERVER)
        ? Optional.of(
            new SelfTestPlan(
                SourceUrl.sqlServer(url, source),
                tables,
                run -> new QueriedTablesCheck(run, tables, false).perform()))
        : Optional.empty();
  }
}
