package espelho.commit.store;

import espelho.model.Batch;

/**
 * Rows that cannot be written yet because of a unique index other than the key's. While a table
 * holds rows of different ages, two of them can claim one value; a later change frees the value or
 * supersedes the blocked row.
 *
 * <p>They are stored in the marker and the commit record, not in Flink's state: their checkpoint
 * was complete before they were blocked, and a new generation starts without state.
 *
 * @param sinceMillis when their keys were first blocked
 */
public record BlockedRows(Batch batch, long sinceMillis) {
  /**
   * The {@code sinceMillis} of rows that were in the table until another source row took their
   * {@code primary_key}. They never become overdue.
   */
  public static final long DISPLACED = Long.MAX_VALUE;

  public boolean isDisplaced() {
    return sinceMillis == DISPLACED;
  }
}
