package espelho.connector.postgres.session;

import espelho.model.TargetColumn;
import java.sql.SQLException;

/**
 * The data error that PostgreSQL does not raise when it rounds a value to fit a column. It is
 * handled as those that it does raise: the row is found, and is a dead letter or stops the job.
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
