package espelho.encode;

import espelho.encode.FieldColumnMapper.Route;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.bytes.BadValueException;
import espelho.encode.json.JsonReader;
import espelho.encode.json.JsonRowReader;
import espelho.encode.json.JsonValue;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Mask;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Encodes one table's source rows as {@link Change}s in PostgreSQL's binary format, with their
 * masks applied. Not thread-safe.
 *
 * <p>A value that cannot be stored exactly is rejected with a BAD_RECORD that names the table,
 * column and position, never the value. The encoder stays usable afterwards.
 */
public final class TableEncoder implements RowEncoder {
  public static final int MAX_MESSAGE_BYTES = JsonReader.MAX_MESSAGE_BYTES;

  private static final int NO_COLUMN = -1;

  private final TableBinding binding;
  private final FieldColumnMapper router;
  private final RowBuilder row;
  private final Masker masker;
  private final JsonRowReader jsonRows = new JsonRowReader();
  private int droppedFields;

  /** The column being encoded, for error messages. */
  private int currentColumn = NO_COLUMN;

  public TableEncoder(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    router = new FieldColumnMapper(binding);
    row = new RowBuilder(binding, sourceTimeZone);
    masker = new Masker(binding.shaping());
  }

  /** Encodes a flat JSON object. A delete keeps only the key columns. */
  public Change encodeJson(Op op, byte[] json, SourcePosition position, long sourceMillis) {
    try {
      jsonRows.read(
          json,
          (index, field, value) -> {
            Route route = router.route(index, field);
            currentColumn = columnFor(op, route);
            if (currentColumn != NO_COLUMN) {
              addJson(route.mask(), value);
            }
            currentColumn = NO_COLUMN;
          });
      return change(op, position, sourceMillis);
    } catch (BadValueException badValue) {
      throw rejection(badValue, position);
    } finally {
      reset();
    }
  }

  /**
   * Encodes a row of Java values. A delete keeps only the key columns.
   *
   * @param values one for each field: null, String, Boolean, one of the JDK's numbers, byte[],
   *     UUID, LocalDate, LocalTime, LocalDateTime, OffsetDateTime, OffsetTime, Instant or
   *     SpatialValue
   */
  @Override
  public Change encodeValues(
      Op op,
      List<String> fields,
      @Nullable Object[] values,
      SourcePosition position,
      long sourceMillis) {
    if (fields.size() != values.length) {
      throw new IllegalArgumentException(values.length + " values, " + fields.size() + " fields");
    }
    try {
      for (int index = 0; index < values.length; index++) {
        Route route = router.route(index, fields.get(index));
        currentColumn = columnFor(op, route);
        if (currentColumn != NO_COLUMN) {
          add(route.mask(), values[index]);
        }
        currentColumn = NO_COLUMN;
      }
      return change(op, position, sourceMillis);
    } catch (BadValueException badValue) {
      throw rejection(badValue, position);
    } finally {
      reset();
    }
  }

  private void addJson(@Nullable Mask mask, JsonValue value) {
    if (mask == null || value.isNull()) {
      row.addJson(currentColumn, value);
    } else {
      row.addMasked(currentColumn, masker.maskJson(mask, value), masker.removedNuls());
    }
  }

  private void add(@Nullable Mask mask, @Nullable Object value) {
    if (mask == null || value == null) {
      row.add(currentColumn, value);
    } else {
      row.addMasked(currentColumn, masker.maskObject(mask, value), masker.removedNuls());
    }
  }

  private int columnFor(Op op, Route route) {
    String field = route.field();
    int column = route.column();
    if (column == Route.AMBIGUOUS) {
      throw router.ambiguity(field);
    }
    if (column == Route.DROPPED && op != Op.DELETE) {
      droppedFields++;
    }
    if (column < 0 || (op == Op.DELETE && !row.isKey(column))) {
      return NO_COLUMN;
    }
    if (row.has(column)) {
      throw new BadValueException(
          "the field %s is the second one bound for the column %s"
              .formatted(
                  BadMessageException.printable(field), binding.columns().get(column).name()),
          "Send each field once; of two different fields, rename or exclude one.");
    }
    router.requireOwnColumn(route);
    return column;
  }

  private Change change(Op op, SourcePosition position, long sourceMillis) {
    return new Change(
        binding.source(),
        op,
        row.key(),
        row.shape(),
        row.tuple(),
        position,
        sourceMillis,
        droppedFields,
        row.removedNuls());
  }

  private EspelhoException rejection(BadValueException badValue, SourcePosition position) {
    String place = binding.target().toString();
    if (currentColumn != NO_COLUMN) {
      TargetColumn column = binding.columns().get(currentColumn);
      place += ", column " + column.name() + " (" + column.type().declared() + ")";
    }
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        String.format(
            "A row of %s from %s cannot be written to %s: %s",
            binding.source(), position, place, badValue.getMessage()));
  }

  private void reset() {
    row.clear();
    droppedFields = 0;
    currentColumn = NO_COLUMN;
  }
}
