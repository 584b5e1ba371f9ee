package espelho.query.source;

import java.sql.ResultSet;
import java.sql.SQLException;

/** Keeps what the driver fetches at once bounded in bytes, and not in rows. */
public final class FetchSize {
  /** A row's width is not known until some have been seen. */
  public static final int FIRST = 16;

  private static final int BYTES = 2 << 20;
  private static final int MOST_ROWS = 4096;

  private int widestRow;

  public void fit(ResultSet result, int rowBytes) throws SQLException {
    if (rowBytes > widestRow) {
      widestRow = rowBytes;
      result.setFetchSize(Math.max(1, Math.min(MOST_ROWS, BYTES / widestRow)));
    }
  }
}
