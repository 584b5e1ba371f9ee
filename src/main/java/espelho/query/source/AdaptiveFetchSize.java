package espelho.query.source;

import java.sql.ResultSet;
import java.sql.SQLException;

/** Adjusts the JDBC fetch size to the widest row seen, so that each fetch is bounded in bytes. */
public final class AdaptiveFetchSize {
  /** The initial fetch size, which is small because the width of the rows is still unknown. */
  public static final int INITIAL = 16;

  private static final int BYTES = 2 << 20;
  private static final int MAX_ROWS = 4096;

  private int widestRow;

  public void adjust(ResultSet result, int rowBytes) throws SQLException {
    if (rowBytes > widestRow) {
      widestRow = rowBytes;
      result.setFetchSize(Math.max(1, Math.min(MAX_ROWS, BYTES / widestRow)));
    }
  }
}
