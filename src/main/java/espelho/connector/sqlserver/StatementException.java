package espelho.connector.sqlserver;

import java.sql.SQLException;

/** The driver's exception, with its text, state and number, and the statement that it ended. */
public final class StatementException extends SQLException {
  private static final long serialVersionUID = 1L;

  private final String statement;
  private final transient RowFilter filter;

  StatementException(SourceStatement statement, SQLException cause) {
    super(cause.getMessage(), cause.getSQLState(), cause.getErrorCode(), cause);
    this.statement = statement.name();
    filter = statement.filter();
  }

  public String statement() {
    return statement;
  }

  RowFilter filter() {
    return filter;
  }
}
