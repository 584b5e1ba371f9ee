package espelho.e2e.sqlserver;

import espelho.lab.pipeline.PipelineYaml;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;

/**
 * A database and a login of their own on a real SQL Server, both dropped at the end. The job
 * connects as that login, which has only the documented grants.
 *
 * <p>This has never been run: it is written from Microsoft's documentation.
 */
final class RealSqlServerDatabase implements SourceDatabase {
  private static final int STATEMENT_SECONDS = 120;
  private static final List<String> TLS_PROPERTIES =
      List.of("encrypt", "trustServerCertificate", "hostNameInCertificate");

  private final String name;
  private final String password = "Pw-" + UUID.randomUUID();
  private final Map<String, String> address = new HashMap<>();
  private final Connection admin;

  RealSqlServerDatabase(String url, String name) {
    this.name = name;
    try {
      for (DriverPropertyInfo property :
          DriverManager.getDriver(url).getPropertyInfo(url, new Properties())) {
        address.put(property.name, property.value);
      }
      admin = DriverManager.getConnection(url);
    } catch (SQLException e) {
      throw new IllegalStateException("Cannot connect to " + URL_VARIABLE + ".", e);
    }
    TransactSqlBatches.createDatabase(name, password).forEach(this::run);
  }

  @Override
  public void becomeSourceOf(PipelineYaml pipeline) {
    Map<String, String> tls = new HashMap<>(address);
    tls.keySet().retainAll(TLS_PROPERTIES);
    tls.values().removeIf(value -> value == null || value.isEmpty());
    pipeline
        .source("type", "sqlserver_cdc")
        .source("host", address.get("serverName"))
        .source("port", address.get("portNumber"))
        .source("database", name)
        .source("user", name)
        .source("password", pipeline.secret("source-password", password))
        .source("properties", tls);
  }

  @Override
  public void create(TestTableDefinition table) {
    run(TransactSqlBatches.createTable(table));
  }

  @Override
  public void addColumn(TestTableDefinition table, String column, String type) {
    run(TransactSqlBatches.addColumn(table, column, type));
  }

  @Override
  public void capture(TestTableDefinition table, String instance) {
    run(TransactSqlBatches.capture(table, instance));
  }

  @Override
  public void dropCapture(TestTableDefinition table, String instance) {
    run(TransactSqlBatches.dropCapture(table, instance));
  }

  @Override
  public void commit(List<DmlStatement> edits) {
    run(TransactSqlBatches.transaction(edits));
  }

  @Override
  public void commitAndPurgeAllBefore(DmlStatement edit, String instance) {
    run(TransactSqlBatches.commitAndPurgeAllBefore(edit, instance));
  }

  @Override
  public void close() {
    try (admin) {
      TransactSqlBatches.dropDatabase(name).forEach(this::run);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private void run(String batch) {
    try (Statement statement = admin.createStatement()) {
      statement.setQueryTimeout(STATEMENT_SECONDS);
      // The driver reports a later statement's error only when it comes to that result.
      boolean rows = statement.execute(batch);
      while (rows || statement.getUpdateCount() != -1) {
        rows = statement.getMoreResults();
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }
}
