package espelho.connector.sqlserver;

import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The driver's exception, with its text, state and number, and the statement that it ended. */
public final class StatementException extends SQLException {
  private static final long serialVersionUID = 1L;

  private final String statement;
  private final @Nullable TableName filtered;

  StatementException(SourceStatement statement, SQLException cause) {
    super(cause.getMessage(), cause.getSQLState(), cause.getErrorCode(), cause);
    this.statement = statement.name();
    filtered = statement.filtered();
  }

  public String statement() {
    return statement;
  }

  /** The table whose filter was part of the statement, if any. */
  Optional<TableName> filtered() {
    return Optional.ofNullable(filtered);
  }
}
