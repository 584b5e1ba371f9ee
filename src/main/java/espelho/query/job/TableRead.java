package espelho.query.job;

import espelho.query.source.SqlCondition;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One interval of one table, bound for one staging table.
 *
 * @param select the query, without a WHERE clause
 * @param ranges between them they cover the interval, each row once
 * @param snapshot a row that is not read will count as gone
 * @param stamps values that every row gets
 * @param copy the statement that takes the rows
 */
public record TableRead(
    StagingLayout layout,
    String select,
    List<SqlCondition> ranges,
    boolean snapshot,
    List<@Nullable Object> stamps,
    String copy)
    implements Serializable {

  String doing() {
    return "reading " + layout.binding().source();
  }
}
