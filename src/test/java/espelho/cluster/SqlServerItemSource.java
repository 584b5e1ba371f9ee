package espelho.cluster;

import espelho.e2e.ExtraJarsIT;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A table under change capture, in the stand-in. */
final class SqlServerItemSource extends ItemSource {
  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database database = server.createDatabase("shop");
  private final Table item =
      database
          .table("dbo", "item")
          .column("id", "int")
          .column("version", "int")
          .column("note", "varchar(8000)")
          .primaryKey("id")
          .create();

  private boolean fixedTimes;

  SqlServerItemSource() {
    database.cdc().enable(item);
  }

  @Override
  PipelineYaml describeIn(PipelineYaml pipeline) {
    return pipeline.from(server, database).source("chunk_rows", 100);
  }

  @Override
  String password() {
    return SqlServerStandIn.PASSWORD;
  }

  @Override
  void commit(List<ItemChange> edits) {
    if (fixedTimes) {
      server.clock().runAt(Instant.parse("2026-01-01T00:00:00Z"), () -> transact(edits));
    } else {
      transact(edits);
    }
    database.cdc().scan();
  }

  private void transact(List<ItemChange> edits) {
    database.transaction(
        transaction -> {
          for (ItemChange edit : edits) {
            switch (edit.op()) {
              case DELETE -> transaction.delete(item, edit.id());
              case UPDATE ->
                  transaction.update(
                      item,
                      List.of(edit.id()),
                      Map.of("version", edit.version(), "note", edit.note()));
              default -> transaction.insert(item, edit.id(), edit.version(), edit.note());
            }
          }
        });
  }

  @Override
  void fixCommitTimes() {
    fixedTimes = true;
    // An idle entry would take an LSN.
    database.cdc().idleEntryEvery(Duration.ofDays(100_000));
  }

  void execute(String sql) {
    server.execute("shop", sql);
  }

  void logInWithTheTokenClass(PipelineYaml pipeline) {
    ExtraJarsIT.logInWithTokens(server, pipeline);
  }

  void stopCaptureAnHourAgo() {
    database.cdc().pause();
    server.clock().advance(Duration.ofHours(1));
  }

  @Override
  public void close() {
    server.close();
  }
}
