package espelho.lab.bench;

import espelho.lab.CommandResult;
import espelho.lab.ProjectPaths;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/**
 * A job that reads a table of the SQL Server stand-in. Changes wait behind a paused capture job.
 */
final class SqlServerContender extends JobContender {
  private static final TableLayout LAYOUT = TableLayout.ORDERS;

  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database database = server.createDatabase("bench");
  private final StandInTable orders;

  private String file;

  /** The peer is the stock connector with the JDBC sink. */
  SqlServerContender(BenchServers servers, Iterable<RowEvent> rows, BenchJob kind)
      throws SQLException {
    super(servers, kind, new BenchTarget(servers.postgres(), LAYOUT));

    orders = new StandInTable(database, LAYOUT, rows);
    Table table = orders.table();
    // The stock connector cannot start until a change has been captured.
    table.update(List.of(0L), Map.of("qty", table.row(0L).orElseThrow().get("qty")));
    database.cdc().scan();
  }

  void launch() throws IOException {
    Path folder = servers.newFolder();
    if (!kind.isPeer()) {
      PipelineYaml pipeline =
          new PipelineYaml("bench", folder).from(server, database).to(target.database());
      servers.configure(pipeline, kind.settings());
      file = pipeline.table(orders.table(), orders.table().name()).write();
      job = JobProcess.espelho(pipeline, folder, servers.javaFlags());
    } else {
      StockJob.Source source = new StockJob.FromSqlServer(server.port(), database.name());
      job =
          JobProcess.peer(
              StockJob.Setup.of(
                  source, LAYOUT, target.database(), servers.postgres().port(), kind.tuning()),
              folder);
    }
  }

  /** Times {@code espelho verify} from launch to exit. It must find the tables equal. */
  RunTimer.Timing verify() {
    long started = System.nanoTime();
    String script = ProjectPaths.ROOT.resolve("scripts/espelho").toString();
    CommandResult.of(new ProcessBuilder(script, "verify", file)).orThrow();
    return new RunTimer.Timing((System.nanoTime() - started) / 1e9, Map.of());
  }

  @Override
  public Start prepare(Iterable<RowEvent> events) {
    database.cdc().pause();
    orders.write(events);
    return database.cdc()::resume;
  }

  @Override
  public void close() throws Exception {
    try (target;
        server) {
      if (job != null) {
        job.close();
      }
    }
  }
}
