package espelho.lab.sqlserver.sql;

import java.util.List;
import java.util.stream.Stream;

/** Where a batch's output goes. */
public interface ResultSink {
  /** A row may be longer than the list of fields; the rest is not part of the result. */
  void rows(List<ResultColumn> fields, Stream<Object[]> rows);

  void databaseChanged(String name);
}
