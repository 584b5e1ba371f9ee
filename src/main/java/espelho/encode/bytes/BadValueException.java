package espelho.encode.bytes;

/** Why a value or a message is refused. The encoder adds where; neither part quotes a value. */
public final class BadValueException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private BadValueException(String reason, String remedy) {
    super(reason + ". " + remedy, null, false, false);
  }

  public static BadValueException of(String reason, String remedy) {
    return new BadValueException(reason, remedy);
  }

  /** A sound value that the column has no room for. */
  public static BadValueException tooNarrow(String reason) {
    return of(reason, "Widen the target column and run again.");
  }

  /** A value of another kind than the column holds. */
  public static BadValueException notA(String expected) {
    return of(
        "the value is not " + expected,
        "Give the target column a type that holds it, such as text, or list the field under"
            + " exclude_columns; then run again.");
  }

  public static BadValueException malformed(String reason) {
    return of(reason, "Correct whatever produces it.");
  }
}
