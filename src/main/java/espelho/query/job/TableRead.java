package espelho.query.job;

import espelho.query.source.SqlCondition;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One interval of one source table, to be copied into one staging table.
 *
 * @param select the query, without a WHERE clause
 * @param ranges key ranges that together cover each row of the interval once
 * @param snapshot a row that is not read will count as deleted
 * @param stamps constant values appended to every row
 * @param copy the COPY statement of the staging table
 */
public record TableRead(
    StagingLayout layout,
    String select,
    List<SqlCondition> ranges,
    boolean snapshot,
    List<@Nullable Object> stamps,
    String copy)
    implements Serializable {}
