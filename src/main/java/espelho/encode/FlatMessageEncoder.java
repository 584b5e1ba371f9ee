package espelho.encode;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.value.JavaValueText;
import espelho.encode.value.PostgisWriter;
import espelho.model.Change;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.Mask;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourcePosition;
import espelho.model.SpatialValue;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Encodes rows as flat JSON messages for a Kafka target. Values are formatted by {@link
 * JavaValueText}, as on the direct path to PostgreSQL. Masks are applied, but nothing else is
 * truncated or removed: that is left to the consumer.
 */
public final class FlatMessageEncoder implements RowEncoder {

  /** The type of every column in a binding whose target is a topic. */
  public static final ColumnType FIELD = new ColumnType("flat field", "JSON", -1, false, null);

  /** Like {@link #FIELD}, for text with a case-insensitive collation at the source. */
  public static final ColumnType CASELESS_FIELD =
      new ColumnType("caseless flat field", "JSON", -1, false, null);

  /**
   * Takes the place of {@link #FIELD} under {@code shapes: ewkt}. An encoder gets its settings only
   * from the binding.
   */
  public static final ColumnType EWKT_FIELD =
      new ColumnType("flat field, shapes in EWKT", "JSON", -1, false, null);

  private static final JsonFactory JSON = new JsonFactory();

  private final TableBinding binding;
  private final boolean extendedShapes;
  private final Masker masker;
  private List<String> fields = List.of();
  private List<Optional<Mask>> masks = List.of();

  /** Indexes into {@link #fields}: the key columns in key order, then the others published. */
  private int[] order = {};

  FlatMessageEncoder(TableBinding binding) {
    this.binding = binding;
    masker = new Masker(binding.shaping());
    extendedShapes =
        binding.columns().stream().anyMatch(column -> column.type().equals(EWKT_FIELD));
  }

  public static boolean isForTopic(TableBinding binding) {
    return binding.columns().stream()
        .map(TargetColumn::type)
        .anyMatch(List.of(FIELD, CASELESS_FIELD, EWKT_FIELD)::contains);
  }

  @Override
  public Change encodeValues(
      Op op,
      List<String> names,
      @Nullable Object[] clearValues,
      SourcePosition position,
      long sourceMillis) {
    if (!names.equals(fields)) {
      requireNoRenamedMask(names);
      order = orderOf(names, position);
      fields = names;
      masks = names.stream().map(binding.shaping()::maskOf).toList();
    }
    @Nullable Object[] values =
        binding.shaping().hasMasks() ? masked(op, clearValues, position) : clearValues;
    List<Object> key = new ArrayList<>();
    ByteOutput canonical = new ByteOutput();
    for (TargetColumn column : binding.key()) {
      Object part = values[order[key.size()]];
      if (part == null) {
        throw rejection(position, column, "is null. Choose a primary_key that every row has.");
      }
      key.add(part);
      String text = FlatMessageKeys.canonical(part, column.type().equals(CASELESS_FIELD));
      canonical.putInt(text.length());
      text.chars().forEach(canonical::putShort);
    }
    OutgoingFlatMessage row =
        new OutgoingFlatMessage(
            FlatMessageKeys.partitionHash(key),
            json(values, key.size()),
            op == Op.DELETE ? null : json(values, order.length));
    RowKey rowKey = new RowKey(canonical.toByteArray());
    return new Change(
        binding.source(),
        op,
        rowKey,
        OutgoingFlatMessage.SHAPE,
        row.tuple(),
        position,
        sourceMillis,
        0,
        0);
  }

  /** A new column is published unasked, and one that replaces a masked column may be that one. */
  private void requireNoRenamedMask(List<String> names) {
    List<String> known = binding.columns().stream().map(TargetColumn::name).toList();
    List<String> gone =
        known.stream()
            .filter(binding.shaping()::masks)
            .filter(name -> !names.contains(name))
            .toList();
    List<String> added =
        names.stream()
            .filter(
                name ->
                    !known.contains(name)
                        && !binding.rules().excludes(name)
                        && !binding.shaping().masks(name))
            .toList();
    if (!gone.isEmpty() && !added.isEmpty()) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "%s has lost the masked column %s and gained %s, which may be the same values without their mask. Put the name back, or correct masks and publish to a new topic."
              .formatted(binding.source(), gone.get(0), CheckFindings.abbreviate(added)));
    }
  }

  /** A copy in which each value that is published has its mask. */
  private @Nullable Object[] masked(Op op, @Nullable Object[] values, SourcePosition position) {
    @Nullable Object[] masked = values.clone();
    int keyColumns = binding.key().size();
    for (int at = 0; at < (op == Op.DELETE ? keyColumns : order.length); at++) {
      int index = order[at];
      Object value = values[index];
      Mask mask = masks.get(index).orElse(null);
      if (mask == null || value == null) {
        continue;
      }
      try {
        masked[index] = new String(masker.maskObject(mask, value), StandardCharsets.UTF_8);
      } catch (BadValueException badValue) {
        throw rejection(
            position, "column " + fields.get(index), "cannot be masked: " + badValue.getMessage());
      }
      if (at < keyColumns && masker.removedNuls() > 0) {
        throw rejection(
            position,
            binding.key().get(at),
            "holds a NUL character, and hashing it without could merge two rows. Correct the key at its source.");
      }
    }
    return masked;
  }

  /** Puts the key first: the Kafka source is fastest when a value starts with its key's bytes. */
  private int[] orderOf(List<String> names, SourcePosition position) {
    List<Integer> indexes = new ArrayList<>();
    for (TargetColumn column : binding.key()) {
      if (!names.contains(column.name())) {
        throw rejection(
            position, column, "is gone or renamed. Put it back, or publish to a new topic.");
      }
      indexes.add(names.indexOf(column.name()));
    }
    for (int index = 0; index < names.size(); index++) {
      if (!indexes.contains(index) && !binding.rules().excludes(names.get(index))) {
        indexes.add(index);
      }
    }
    return indexes.stream().mapToInt(Integer::intValue).toArray();
  }

  private byte[] json(@Nullable Object[] values, int count) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      json.writeStartObject();
      for (int at = 0; at < count; at++) {
        json.writeFieldName(fields.get(order[at]));
        write(values[order[at]], json);
      }
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  private void write(@Nullable Object value, JsonGenerator json) throws IOException {
    if (value == null) {
      json.writeNull();
    } else if (value instanceof Boolean bit) {
      json.writeBoolean(bit);
    } else if (extendedShapes && value instanceof SpatialValue shape) {
      json.writeString(PostgisWriter.extendedText(shape));
    } else if (value instanceof Number) {
      json.writeNumber(JavaValueText.text(value));
    } else {
      json.writeString(JavaValueText.text(value));
    }
  }

  private EspelhoException rejection(SourcePosition position, TargetColumn key, String flaw) {
    return rejection(position, "key column " + key.name(), flaw);
  }

  private EspelhoException rejection(SourcePosition position, String column, String flaw) {
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "A row of %s from %s cannot be published: its %s %s"
            .formatted(binding.source(), position, column, flaw));
  }
}
