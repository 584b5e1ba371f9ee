package espelho.connector.postgres.session;

import espelho.model.TargetColumn;
import java.sql.SQLException;

/** A value that PostgreSQL would silently round. Handled like the server's own data errors. */
public final class RoundedValueException extends SQLException {
  private static final long serialVersionUID = 1L;
  private static final String DATA_EXCEPTION = "22000";

  private final TargetColumn column;

  public RoundedValueException(TargetColumn column) {
    super("the value would be rounded or cut", DATA_EXCEPTION);
    this.column = column;
  }

  public TargetColumn column() {
    return column;
  }
}
