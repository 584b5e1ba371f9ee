package espelho.ops.verify;

/** Why nothing certain can be said of one table. The other tables are still compared. */
final class InconclusiveException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  InconclusiveException(String reason) {
    super(reason);
  }

  String reason() {
    return String.valueOf(getMessage());
  }
}
