package espelho.lab.sqlserver;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Lsn;
import espelho.lab.sqlserver.engine.Table;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Base class that gives each test a fresh stand-in, one database and a JDBC connection to it. */
abstract class DriverFixture {
  SqlServerStandIn server;
  Database db;
  Connection connection;

  @BeforeEach
  void connect() throws SQLException {
    server = SqlServerStandIn.start();
    db = server.createDatabase("my-shop");
    connection =
        DriverManager.getConnection(
            server.jdbcUrl("my-shop") + ";socketTimeout=20000;connectRetryCount=0",
            SqlServerStandIn.USER,
            SqlServerStandIn.PASSWORD);
  }

  @AfterEach
  void disconnect() throws SQLException {
    connection.close();
    server.close();
  }

  /** Each row as the driver's text of its values, joined by bars. */
  List<String> query(String sql, Object... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i] instanceof Lsn lsn ? lsn.bytes() : parameters[i]);
      }
      return text(statement.executeQuery());
    }
  }

  static List<String> text(ResultSet rows) throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) {
      List<String> values = new ArrayList<>();
      for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
        values.add(rows.getString(i));
      }
      lines.add(String.join("|", values));
    }
    return lines;
  }

  static void assertFails(int number, ThrowingCallable call) {
    assertThatExceptionOfType(SQLException.class)
        .isThrownBy(call)
        .extracting(SQLException::getErrorCode)
        .isEqualTo(number);
  }

  /** A table of the ids from one to {@code rows}, each with n = id % 3. */
  Table numbers(int rows) {
    Table table =
        db.table("dbo", "t").column("id", "int").column("n", "int").primaryKey("id").create();
    db.transaction(
        tx -> IntStream.rangeClosed(1, rows).forEach(id -> tx.insert(table, id, id % 3)));
    return table;
  }
}
