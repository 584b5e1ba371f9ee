package espelho.encode.value;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;

/** {@code boolean}, from true and false, 1 and 0, or PostgreSQL's other words for them. */
final class BooleanWriter extends ValueWriter {
  private final DecimalDigits decimal = new DecimalDigits();

  BooleanWriter() {
    super("true, false, 1 or 0");
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    switch (Utf8.keyword(utf8, from, to)) {
      case "true", "t", "yes", "y", "on" -> writeBoolean(true, out);
      case "false", "f", "no", "n", "off" -> writeBoolean(false, out);
      default -> writeNumber(utf8, from, to, out);
    }
  }

  @Override
  public void writeNumber(byte[] utf8, int from, int to, ByteOutput out) {
    if (!decimal.read(utf8, from, to) || !(decimal.isZero() || isOne())) {
      throw wrongKind();
    }
    writeBoolean(!decimal.isZero(), out);
  }

  private boolean isOne() {
    return !decimal.hasMinusSign()
        && decimal.wholeDigits() == 1
        && decimal.fractionDigits() == 0
        && decimal.digit(0) == 1;
  }

  @Override
  public void writeBoolean(boolean value, ByteOutput out) {
    out.putByte(value ? 1 : 0);
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    return wire[0] == 0 ? "f" : "t";
  }
}
