package espelho.ops.verify;

/** One table's comparison cannot give a reliable result. The other tables are still compared. */
final class InconclusiveException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  InconclusiveException(String reason) {
    super(reason);
  }

  String reason() {
    return String.valueOf(getMessage());
  }
}
