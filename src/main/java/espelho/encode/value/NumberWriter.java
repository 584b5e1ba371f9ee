package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import java.math.BigInteger;

/** Base of the number writers: a boolean is 1 or 0, and a rowversion is its unsigned counter. */
abstract class NumberWriter extends ValueWriter {
  final DecimalDigits decimal = new DecimalDigits();

  NumberWriter() {
    super("a number");
  }

  @Override
  public final void writeBoolean(boolean value, ByteOutput out) {
    writeObject(value ? 1 : 0, out);
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (!(value instanceof byte[] bytes)) {
      super.writeObject(value, out);
    } else if (bytes.length == Long.BYTES) {
      super.writeObject(new BigInteger(1, bytes), out);
    } else {
      throw wrongKind();
    }
  }

  static BadValueException outOfRange() {
    return BadValueException.tooNarrow("the number is out of the type's range");
  }
}
