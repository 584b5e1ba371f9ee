package espelho.model;

/** The operation of a change event. */
public enum Op {
  /** A row of the initial load: inserted, unless its key is already there. */
  READ,
  CREATE,
  UPDATE,
  DELETE;

  /** The one-letter code used in messages, history tables and dead letters. */
  public String code() {
    return switch (this) {
      case READ -> "r";
      case CREATE -> "c";
      case UPDATE -> "u";
      case DELETE -> "d";
    };
  }
}
