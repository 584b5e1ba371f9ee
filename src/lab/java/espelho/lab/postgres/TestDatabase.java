package espelho.lab.postgres;

import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.lab.ExternalCommand;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.UUID;

/** A test database, and a role of the same name with only the job's documented privileges. */
public record TestDatabase(PostgresServer server, String name, String password) {
  static TestDatabase create(PostgresServer server, String name, String ddl) {
    TestDatabase database = new TestDatabase(server, name, "pw" + UUID.randomUUID());
    database.executeIn("postgres", database.roleDefinition(), "create database " + name);
    database.execute(
        """
        revoke temporary on database $ROLE from public;
        revoke create on schema public from public;
        alter default privileges grant usage on schemas to $ROLE;
        alter default privileges grant select, insert, update, delete, truncate on tables to $ROLE;
        """
            + ddl);
    return database;
  }

  public String user() {
    return name;
  }

  public int port() {
    return server.port();
  }

  public String jdbcUrl() {
    return server.jdbcUrl(name);
  }

  /** Runs statements as the superuser; {@code $ROLE} stands for the job's role. */
  public void execute(String sql) {
    executeIn(name, sql);
  }

  /** Runs a query as the superuser, in UTC. Each row reads {@code a|b|NULL}. */
  public List<String> rows(String sql) {
    try (Connection connection = connect();
        Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql.replace("$ROLE", name))) {
      List<String> rows = new ArrayList<>();
      while (result.next()) {
        StringJoiner row = new StringJoiner("|");
        for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
          row.add(Objects.requireNonNullElse(result.getString(column), "NULL"));
        }
        rows.add(row.toString());
      }
      return rows;
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** A new connection as the superuser, in UTC. */
  public Connection connect() throws SQLException {
    Connection connection = server.connectAsSuperuser(name);
    try (Statement statement = connection.createStatement()) {
      statement.execute("set time zone 'UTC'");
    }
    return connection;
  }

  /** The job's settings for this database: the defaults, without SSL. */
  public PostgresSettings settings() {
    return new PostgresSettings(
        PostgresServer.HOST,
        port(),
        name,
        new SecretText(user()),
        new SecretText(password),
        "disable",
        null,
        Map.of(),
        "public",
        10_000,
        Duration.ofSeconds(10),
        Duration.ofSeconds(300),
        4,
        "espelho",
        PostgresSettings.CommitRecordMode.AUTO,
        false,
        PostgresSettings.ApplyMode.ATOMIC);
  }

  /** A shell line that opens this database as the job's role. */
  public String psqlCommand() {
    return "%s postgresql://%s:%s@%s:%s/%s"
        .formatted(server.psql(), user(), password, PostgresServer.HOST, port(), name);
  }

  /** This database on a copy of its server. */
  public TestDatabase on(PostgresServer copy) {
    return new TestDatabase(copy, name, password);
  }

  /** Writes the whole database to a file with {@code pg_dump}. */
  public void dump(Path file) {
    ExternalCommand.run(
        List.of(
            server.program("pg_dump").toString(),
            "--create",
            "--no-sync",
            "--file=" + file,
            server.clientOption(name)));
  }

  /** Restores a dump with {@code psql}: in place of this database, or on a server that lacks it. */
  public TestDatabase restore(Path dump, PostgresServer destination) {
    TestDatabase restored = on(destination);
    restored.executeIn(
        "postgres",
        destination.equals(server) ? "drop database " + name + " with (force)" : roleDefinition());
    restored.runScript(dump, "postgres");
    return restored;
  }

  /** Runs a file with {@code psql} as the superuser, and fails at its first error. */
  public void runScript(Path script) {
    runScript(script, name);
  }

  private void runScript(Path script, String database) {
    ExternalCommand.run(
        List.of(
            server.psql().toString(),
            "--no-psqlrc",
            "--quiet",
            "--set=ON_ERROR_STOP=1",
            "--file=" + script,
            server.clientOption(database)));
  }

  private String roleDefinition() {
    return "create role $ROLE login password '" + ScramSecret.of(password) + "'";
  }

  private void executeIn(String database, String... scripts) {
    try (Connection connection = server.connectAsSuperuser(database);
        Statement statement = connection.createStatement()) {
      statement.execute("set time zone 'UTC'");
      for (String script : scripts) {
        statement.execute(script.replace("$ROLE", name));
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }
}
