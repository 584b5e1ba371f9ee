package espelho.connector.postgres.session;

import espelho.model.TargetColumn;
import java.sql.SQLException;

/**
 * Thrown for a value that PostgreSQL would silently round to fit its column. It is handled like the
 * server's own data errors: the row is isolated, and becomes a dead letter or stops the job.
 */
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
