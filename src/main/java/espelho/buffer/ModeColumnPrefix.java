package espelho.buffer;

import espelho.model.Change;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prepends the columns that a {@link TableMode} fills to a row's tuple. Not thread-safe. */
public final class ModeColumnPrefix {
  /** PostgreSQL counts time from the year 2000. */
  private static final long EPOCH_MILLIS = 946_684_800_000L;

  private static final byte[] TRUE = {1};
  private static final byte[] FALSE = {0};

  private final TableMode mode;
  private final Clock clock;
  private final Map<RowShape, RowShape> shapes = new HashMap<>();
  private RowShape lastShape = new RowShape(List.of());
  private RowShape lastWidened;

  public ModeColumnPrefix(TableMode mode, Clock clock) {
    this.mode = mode;
    this.clock = clock;
    lastWidened = widen(lastShape);
  }

  public Change active(Change row) {
    return prefixed(row, row.position(), Arrays.asList(TRUE, null));
  }

  /** Whether a tuple was made by {@link #active} and not by {@link #inactive}. */
  public static boolean isActive(byte[] tuple) {
    return tuple[TupleLayout.HEADER_BYTES + Integer.BYTES] == TRUE[0];
  }

  /** Marks a row, or just a key, as deleted at the given position and time. */
  public Change inactive(Change row, SourcePosition deletedAt, long sourceMillis) {
    return prefixed(row, deletedAt, List.of(FALSE, timestamp(sourceMillis)));
  }

  public Change event(Change change, String position) {
    return event(change, change.op().code(), position);
  }

  Change event(Change change, String op, String position) {
    return prefixed(
        change,
        change.position(),
        List.of(
            position.getBytes(StandardCharsets.US_ASCII),
            op.getBytes(StandardCharsets.US_ASCII),
            timestamp(change.sourceMillis())));
  }

  private byte[] timestamp(long sourceMillis) {
    long millis = sourceMillis > 0 ? sourceMillis : clock.millis();
    return ByteBuffer.allocate(Long.BYTES).putLong((millis - EPOCH_MILLIS) * 1000).array();
  }

  private Change prefixed(Change change, SourcePosition position, List<byte @Nullable []> fields) {
    int length = change.tuple().length;
    for (byte[] field : fields) {
      length += Integer.BYTES + (field == null ? 0 : field.length);
    }
    RowShape shape = shapeOf(change.shape());
    ByteBuffer tuple = ByteBuffer.allocate(length).putShort((short) shape.size());
    for (byte[] field : fields) {
      if (field == null) {
        tuple.putInt(-1);
      } else {
        tuple.putInt(field.length).put(field);
      }
    }
    tuple.put(
        change.tuple(), TupleLayout.HEADER_BYTES, change.tuple().length - TupleLayout.HEADER_BYTES);
    return change.withRow(shape, tuple.array(), position);
  }

  // Shapes are interned, so nearly every row skips the hashing of its column names.
  @SuppressWarnings("ReferenceEquality")
  private RowShape shapeOf(RowShape shape) {
    if (shape != lastShape) {
      lastShape = shape;
      lastWidened = shapes.computeIfAbsent(shape, this::widen);
    }
    return lastWidened;
  }

  private RowShape widen(RowShape shape) {
    return new RowShape(
        Stream.concat(mode.ownColumns().stream().map(TargetColumn::field), shape.fields().stream())
            .toList());
  }
}
