package espelho.encode;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.FieldRouter.Route;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonInput;
import espelho.encode.json.JsonText;
import espelho.encode.json.PlainJson;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Turns one table's source rows into {@link Change}s. One thread uses it, row after row.
 *
 * <p>What cannot be stored exactly is refused with a BAD_RECORD that names the place and never the
 * value. The encoder stays usable after a refusal.
 */
public final class TableEncoder implements RowEncoder {
  public static final int MAX_MESSAGE_BYTES = 128 << 20;

  private static final int NO_COLUMN = -1;

  private final TableBinding binding;
  private final FieldRouter routes;
  private final RowBuilder row;
  private final PlainJson plain = new PlainJson();
  private int droppedFields;

  /** The column that a refusal is about. */
  private int current = NO_COLUMN;

  public TableEncoder(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    routes = new FieldRouter(binding);
    row = new RowBuilder(binding, sourceTimeZone);
  }

  /** Encodes a flat JSON object. A delete keeps the key columns alone. */
  public Change encodeJson(Op op, byte[] json, SourcePosition position, long sourceMillis) {
    try {
      requireText(json);
      if (plain.read(json)) {
        addPlain(op, json);
      } else {
        addParsed(op, json);
      }
      return change(op, position, sourceMillis);
    } catch (BadValueException badValue) {
      throw refusal(badValue, position);
    } finally {
      reset();
    }
  }

  /**
   * Encodes a row of Java values. A delete keeps the key columns alone.
   *
   * @param values one for each field: null, String, Boolean, one of the JDK's numbers, byte[],
   *     UUID, LocalDate, LocalTime, LocalDateTime, OffsetDateTime, OffsetTime or Instant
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
        current = columnFor(op, index, fields.get(index));
        Object value = values[index];
        if (current != NO_COLUMN && value == null) {
          row.addNull(current);
        } else if (current != NO_COLUMN && value != null) {
          row.add(current, value);
        }
        current = NO_COLUMN;
      }
      return change(op, position, sourceMillis);
    } catch (BadValueException badValue) {
      throw refusal(badValue, position);
    } finally {
      reset();
    }
  }

  private void addPlain(Op op, byte[] json) {
    for (int index = 0; index < plain.size(); index++) {
      PlainJson.Field field = plain.field(index);
      current = columnFor(op, index, field.name());
      if (current != NO_COLUMN && field.isNull(json)) {
        row.addNull(current);
      } else if (current != NO_COLUMN) {
        row.add(current, field, json);
      }
      current = NO_COLUMN;
    }
  }

  private void addParsed(Op op, byte[] json) {
    try (JsonInput input = new JsonInput(json, JsonText.start(json, 0, json.length), json.length)) {
      if (input.next() != JsonToken.START_OBJECT) {
        throw BadValueException.malformed("the message is not a JSON object");
      }
      int index = 0;
      for (String field = input.nextName(); field != null; field = input.nextName()) {
        JsonToken token = input.next();
        current = columnFor(op, index++, field);
        if (current == NO_COLUMN) {
          input.skip();
        } else if (token == JsonToken.VALUE_NULL) {
          row.addNull(current);
        } else {
          row.add(current, input);
        }
        current = NO_COLUMN;
      }
      input.requireEnd();
    }
  }

  private static void requireText(byte[] json) {
    if (json.length > MAX_MESSAGE_BYTES) {
      throw BadValueException.malformed(
          "the message has "
              + json.length
              + " bytes, over the limit of "
              + (MAX_MESSAGE_BYTES >> 20)
              + " MiB");
    }
    if (!Utf8.isValid(json)) {
      throw BadValueException.malformed("the message is not valid UTF-8");
    }
  }

  private int columnFor(Op op, int index, String field) {
    int column = routes.route(index, field).column();
    if (column == Route.AMBIGUOUS) {
      throw routes.ambiguity(field);
    }
    if (column == Route.DROPPED && op != Op.DELETE) {
      droppedFields++;
    }
    if (column < 0 || (op == Op.DELETE && !row.isKey(column))) {
      return NO_COLUMN;
    }
    if (row.has(column)) {
      throw BadValueException.of(
          "the field "
              + FieldRouter.printable(field)
              + " is the second one bound for the column "
              + binding.columns().get(column).name(),
          "Send each field once; of two different fields, rename or exclude one.");
    }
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

  private EspelhoException refusal(BadValueException badValue, SourcePosition position) {
    String place = binding.target().toString();
    if (current != NO_COLUMN) {
      TargetColumn column = binding.columns().get(current);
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
    current = NO_COLUMN;
  }
}
