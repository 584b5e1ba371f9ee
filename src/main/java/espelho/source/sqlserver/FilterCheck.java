package espelho.source.sqlserver;

import static espelho.connector.sqlserver.ResultType.INTEGER;
import static espelho.connector.sqlserver.SqlServerSession.quote;

import espelho.connector.sqlserver.RowFilter;
import espelho.connector.sqlserver.SourceStatement;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.CheckFindings;
import espelho.model.SourceColumn;
import espelho.source.sqlserver.reader.CapturedTable;
import java.sql.SQLException;
import java.util.List;

/** The start-up checks of a table's {@code filter} that need the server. */
final class FilterCheck {
  private static final SourceStatement PROBE = SourceStatement.of("filter trial", INTEGER);

  /** A comparison with a constant of the wrong type compiles, and fails only on a row. */
  private static final int SAMPLE_ROWS = 100;

  private final SqlServerSession session;
  private final CapturedTable captured;
  private final RowFilter filter;

  FilterCheck(SqlServerSession session, CapturedTable captured) {
    this.session = session;
    this.captured = captured;
    filter = captured.filter();
  }

  /** A table that resumes is not read, so that no lock on it holds up the start. */
  void run(boolean resumes, int databaseCodePage, CheckFindings findings) throws SQLException {
    if (!filter.isPresent()) {
      return;
    }
    for (SourceColumn column : filter.columns()) {
      if (SqlServerTypes.hasOtherCodePage(column, databaseCodePage)) {
        findings.problem(
            "The filter of %s uses column %s, whose code page is %s while the database's is %s. Change data capture may record its non-ASCII characters wrongly."
                .formatted(
                    captured.binding().source(),
                    column.name(),
                    column.codePage(),
                    databaseCodePage),
            "Make the column nvarchar, give it the database's collation, or filter on other columns.");
      }
    }
    try {
      count(
          "(SELECT TOP (%s) %s FROM %s) AS [__$rows]%s"
              .formatted(
                  resumes ? 0 : SAMPLE_ROWS,
                  filter.columns().isEmpty() ? "1 AS [__$one]" : quote(filter.columns()),
                  quote(captured.table().name()),
                  filter.where()));
      count(
          filter.changeRows(
              captured.instance().changeTable(),
              List.of("[__$start_lsn]"),
              "[__$start_lsn] IS NULL"));
    } catch (SQLException e) {
      SqlServerErrors.report(session.settings(), e, findings);
    }
  }

  private void count(String rows) throws SQLException {
    session.list(filter.in(PROBE), "SELECT COUNT(*) FROM " + rows, row -> row.getInt(1));
  }
}
