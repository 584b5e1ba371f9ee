package espelho.encode;

import com.fasterxml.jackson.core.io.NumberOutput;
import espelho.encode.value.NumericWriter;
import espelho.encode.value.RoundingCheck;
import espelho.encode.value.ValueWriter;
import espelho.model.ColumnType;
import espelho.model.WireType;
import java.nio.ByteBuffer;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Checks already encoded values against their column's current type, which may be narrower than the
 * type that they were encoded for. Not thread-safe.
 */
public final class NarrowedTypeCheck {
  private static final int DISPLAY_SCALE_OFFSET = 6;

  private final WireType wire;
  private final boolean sameFormat;
  private final int modifier;
  private final long resolutionMicros;
  private final ValueWriter format;
  private final Predicate<String> rounds;

  private NarrowedTypeCheck(WireType wire, ColumnType column, Predicate<String> rounds) {
    this.wire = wire;
    this.rounds = rounds;
    sameFormat = wire == column.wireType();
    modifier = column.modifier();
    resolutionMicros = (long) Math.pow(10, 6 - RoundingCheck.secondsPrecision(modifier));
    String name = wire == WireType.LITERAL ? "text" : wire.name().toLowerCase(Locale.ROOT);
    format = ValueWriter.of(new ColumnType(name, name, -1, false, null), ZoneOffset.UTC);
  }

  /** Empty if the column cannot round any value of that wire type. */
  public static Optional<NarrowedTypeCheck> of(WireType wire, ColumnType column) {
    if (wire == column.wireType() && wire != WireType.LITERAL && column.modifier() < 0) {
      return Optional.empty();
    }
    return RoundingCheck.of(column).map(rounds -> new NarrowedTypeCheck(wire, column, rounds));
  }

  /** Whether PostgreSQL would silently round or truncate this value. */
  public boolean wouldRound(byte[] bytes, int from, int to) {
    return !(sameFormat && fitsWithoutDecoding(bytes, from, to))
        && rounds.test(text(bytes, from, to));
  }

  /** Fast path for an unchanged wire type: accepts a value without decoding it. */
  private boolean fitsWithoutDecoding(byte[] bytes, int from, int to) {
    return switch (wire) {
      case TEXT -> to - from <= modifier - 4 || bytes[to - 1] != ' ';
      case NUMERIC ->
          ByteBuffer.wrap(bytes).getShort(from + DISPLAY_SCALE_OFFSET)
              <= NumericWriter.scaleOf(modifier);
      case TIME, TIMESTAMP, TIMESTAMPTZ ->
          ByteBuffer.wrap(bytes).getLong(from) % resolutionMicros == 0;
      default -> false;
    };
  }

  /** The value's text, as PostgreSQL prints it when casting to another type. */
  private String text(byte[] bytes, int from, int to) {
    return switch (wire) {
      case FLOAT4 -> NumberOutput.toString(ByteBuffer.wrap(bytes).getFloat(from), true);
      case FLOAT8 -> NumberOutput.toString(ByteBuffer.wrap(bytes).getDouble(from), true);
      default -> format.toLiteral(Arrays.copyOfRange(bytes, from, to), to - from);
    };
  }
}
