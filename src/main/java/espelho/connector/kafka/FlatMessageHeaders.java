package espelho.connector.kafka;

/** The names of a flat message's headers. */
public final class FlatMessageHeaders {
  public static final String OP = "op";
  public static final String SCHEMA = "schema";
  public static final String TABLE = "table";

  /** Optional: the commit LSN of a change. */
  public static final String POSITION = "source_position";

  /** Optional: when the source committed the change, in milliseconds since 1970. */
  public static final String COMMIT_MILLIS = "source_commit_ms";

  private FlatMessageHeaders() {}
}
