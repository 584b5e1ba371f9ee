package espelho.e2e.sqlserver;

import espelho.lab.pipeline.PipelineYaml;
import java.util.List;
import java.util.UUID;

/** A new, empty database with capture enabled: all that a scenario may ask of SQL Server. */
sealed interface SourceDatabase extends AutoCloseable
    permits StandInDatabase, RealSqlServerDatabase {

  /** A JDBC URL with a sysadmin's user and password. */
  String URL_VARIABLE = "ESPELHO_TEST_SQLSERVER_URL";

  /** On the real server that {@link #URL_VARIABLE} names, or else on a stand-in. */
  static SourceDatabase open() {
    String name = "espelho-test-" + UUID.randomUUID().toString().substring(0, 8);
    String url = System.getenv().getOrDefault(URL_VARIABLE, "");
    return url.isBlank() ? new StandInDatabase(name) : new RealSqlServerDatabase(url, name);
  }

  void becomeSourceOf(PipelineYaml pipeline);

  void create(TestTableDefinition table);

  void addColumn(TestTableDefinition table, String column, String type);

  /** Makes a capture instance with all the columns that the table has now. */
  void capture(TestTableDefinition table, String instance);

  void dropCapture(TestTableDefinition table, String instance);

  /** One transaction. */
  void commit(List<DmlStatement> edits);

  /** Commits, and then does to all the instance's earlier changes what the cleanup job would. */
  void commitAndPurgeAllBefore(DmlStatement edit, String instance);

  @Override
  void close();
}
