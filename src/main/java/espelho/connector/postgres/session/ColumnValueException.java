package espelho.connector.postgres.session;

import espelho.model.TargetColumn;
import java.sql.SQLException;

/**
 * A bad value in a known column, which no SQLSTATE of the server's identifies as one. Handled like
 * the server's own data errors. Its message never holds the value.
 */
public final class ColumnValueException extends SQLException {
  private static final long serialVersionUID = 1L;

  private static final String DATA_EXCEPTION = "22000";

  private final TargetColumn column;

  private ColumnValueException(TargetColumn column, String reason, String state) {
    super(reason, state);
    this.column = column;
  }

  /** A value that PostgreSQL would silently round. */
  public static ColumnValueException rounded(TargetColumn column) {
    return new ColumnValueException(column, "the value would be rounded or cut", DATA_EXCEPTION);
  }

  /** Text that the input function of the column's type has refused with this error. */
  public static ColumnValueException unparsable(TargetColumn column, SQLException error) {
    return new ColumnValueException(
        column, PostgresErrors.INVALID_VALUE, PostgresErrors.state(error));
  }

  public TargetColumn column() {
    return column;
  }
}
