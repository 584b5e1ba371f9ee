package espelho.encode.bytes;

/** Why a value or a row is rejected. The encoder adds the location. Never quotes the value. */
public class BadValueException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  protected static final String CORRECT_THE_PRODUCER = "Correct whatever produces it.";

  public BadValueException(String reason, String remedy) {
    super(reason + ". " + remedy, null, false, false);
  }

  /** A valid value that does not fit the column. */
  public static BadValueException tooNarrow(String reason) {
    return new BadValueException(reason, "Widen the target column and run again.");
  }

  /** A value of the wrong kind for the column. */
  public static BadValueException wrongKind(String expected) {
    return new BadValueException(
        "the value is not " + expected,
        "Give the target column a type that holds it, such as text, or list the field under"
            + " exclude_columns; then run again.");
  }

  public static BadValueException malformed(String reason) {
    return new BadValueException(reason, CORRECT_THE_PRODUCER);
  }
}
