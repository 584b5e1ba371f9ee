package espelho.lab.sqlserver.sql;

import org.jspecify.annotations.Nullable;

/** The current row of a query, and of the queries around it. */
record RowFrame(Object[] row, @Nullable RowFrame outer) {}
