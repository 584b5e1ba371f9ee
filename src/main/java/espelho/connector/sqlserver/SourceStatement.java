package espelho.connector.sqlserver;

import espelho.model.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Names a statement that Espelho sends to SQL Server, for error messages and {@code selftest}.
 *
 * @param shape the columns that the code expects in its result
 * @param filtered the table whose {@code filter} it holds, if any
 */
public record SourceStatement(String name, List<ResultType> shape, @Nullable TableName filtered) {
  public SourceStatement(String name, List<ResultType> shape) {
    this(name, shape, null);
  }

  public static SourceStatement of(String name, ResultType... shape) {
    return new SourceStatement(name, List.of(shape));
  }
}
