package espelho.connector.sqlserver;

import java.util.List;

/**
 * Names a statement that Espelho sends to SQL Server, for error messages and {@code selftest}.
 *
 * @param shape the columns that the code expects in its result
 * @param filter the user's SQL that it holds, if any
 */
public record SourceStatement(String name, List<ResultType> shape, RowFilter filter) {
  public SourceStatement(String name, List<ResultType> shape) {
    this(name, shape, RowFilter.NONE);
  }

  public static SourceStatement of(String name, ResultType... shape) {
    return new SourceStatement(name, List.of(shape));
  }
}
