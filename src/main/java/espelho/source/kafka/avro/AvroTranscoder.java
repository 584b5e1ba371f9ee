package espelho.source.kafka.avro;

import com.fasterxml.jackson.core.io.NumberOutput;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonReader;
import espelho.encode.json.JsonSlice;
import espelho.encode.json.JsonSliceWriter;
import java.io.EOFException;
import java.io.IOException;
import java.time.DateTimeException;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites the messages of one schema as Kafka Connect's JSON converter would have written them:
 * unions without a tag, and bytes in base64. It reads with the writer's own schema, so a field that
 * the schema lacks is absent, and a null stays null whatever the field's default. Not thread-safe.
 */
public final class AvroTranscoder {
  /** Rewrites the value of a logical type, given the JSON of its underlying type. */
  public interface Conversion {
    void write(JsonSlice underlying, JsonSliceWriter out);
  }

  /** Reads one value of a type, and writes it. */
  private interface Step {
    void run(JsonSliceWriter out) throws IOException;
  }

  /** Items such as nulls take no bytes, so an array may count this many more than it has bytes. */
  private static final int MAX_EMPTY_ITEMS = 1024;

  private static final byte[] NO_MESSAGE = {};

  private final Function<Schema, @Nullable Conversion> conversions;

  /** By full name, since a record may contain itself. */
  private final Map<String, Step> records = new HashMap<>();

  private final Step root;
  private byte[] message = NO_MESSAGE;
  private BinaryDecoder in = DecoderFactory.get().binaryDecoder(NO_MESSAGE, null);

  /** {@code conversions} returns null for a type that is to stay as it is. */
  public AvroTranscoder(Schema schema, Function<Schema, @Nullable Conversion> conversions) {
    this.conversions = conversions;
    root = stepFor(schema);
  }

  /** Reads a message's part, "key" or "value". Avro's exceptions may quote it, so none escapes. */
  public JsonSlice read(byte[] framed, String part, JsonSliceWriter out) {
    try {
      start(framed, AvroFrame.HEADER_BYTES);
      root.run(out);
      requireWithinLimits(out);
      if (!in.isEnd()) {
        throw new IOException();
      }
      return out.finish();
    } catch (IOException
        | AvroRuntimeException
        | UnsupportedOperationException
        | IndexOutOfBoundsException
        | IllegalArgumentException
        | ArithmeticException
        | DateTimeException e) {
      throw BadMessageException.byProducer(
          "its %s does not match its Avro schema, with the id %s"
              .formatted(part, AvroFrame.schemaId(framed)));
    } finally {
      // Every schema has a transcoder, so none may retain a large message.
      start(NO_MESSAGE, 0);
      out.clear();
    }
  }

  private void start(byte[] bytes, int from) {
    message = bytes;
    in = DecoderFactory.get().binaryDecoder(bytes, from, bytes.length - from, in);
  }

  private Step stepFor(Schema schema) {
    Step plain = plainStepFor(schema);
    Conversion conversion = conversions.apply(schema);
    if (conversion == null) {
      return plain;
    }
    return out -> {
      JsonSliceWriter underlying = new JsonSliceWriter();
      plain.run(underlying);
      conversion.write(underlying.finish(), out);
    };
  }

  private Step plainStepFor(Schema schema) {
    return switch (schema.getType()) {
      case NULL -> JsonSliceWriter::nullValue;
      case BOOLEAN -> out -> out.bool(in.readBoolean());
      case INT -> out -> out.integer(in.readInt());
      case LONG -> out -> out.integer(in.readLong());
      case FLOAT -> out -> floating(NumberOutput.toString(in.readFloat(), true), out);
      case DOUBLE -> out -> floating(NumberOutput.toString(in.readDouble(), true), out);
      case STRING -> this::string;
      case BYTES -> out -> base64(in.readLong(), out);
      case FIXED -> out -> base64(schema.getFixedSize(), out);
      case ENUM -> out -> out.string(schema.getEnumSymbols().get(in.readEnum()));
      case UNION -> union(schema.getTypes().stream().map(this::stepFor).toArray(Step[]::new));
      case ARRAY -> array(stepFor(schema.getElementType()));
      case MAP -> map(stepFor(schema.getValueType()));
      case RECORD -> record(schema);
    };
  }

  private Step union(Step[] branches) {
    return out -> branches[in.readIndex()].run(out);
  }

  private Step record(Schema schema) {
    Step known = records.get(schema.getFullName());
    if (known != null) {
      return known;
    }
    List<Schema.Field> fields = schema.getFields();
    JsonSliceWriter.Name[] names =
        fields.stream()
            .map(field -> JsonSliceWriter.Name.of(field.name()))
            .toArray(JsonSliceWriter.Name[]::new);
    Step[] values = new Step[names.length];
    Step step =
        out -> {
          out.beginObject();
          requireWithinLimits(out);
          for (int field = 0; field < names.length; field++) {
            out.field(names[field]);
            values[field].run(out);
          }
          out.end();
        };
    records.put(schema.getFullName(), step);
    Arrays.setAll(values, field -> stepFor(fields.get(field).schema()));
    return step;
  }

  private Step array(Step item) {
    return out -> {
      out.beginArray();
      for (long count = in.readArrayStart(); count > 0; count = in.arrayNext()) {
        repeat(item, count, out);
      }
      out.end();
    };
  }

  private Step map(Step value) {
    Step entry =
        out -> {
          JsonSliceWriter key = new JsonSliceWriter();
          string(key);
          JsonSlice quoted = key.finish();
          out.field(new JsonSliceWriter.Name(quoted.text(), quoted.toBytes()));
          value.run(out);
        };
    return out -> {
      out.beginObject();
      for (long count = in.readMapStart(); count > 0; count = in.mapNext()) {
        repeat(entry, count, out);
      }
      out.end();
    };
  }

  private void repeat(Step item, long count, JsonSliceWriter out) throws IOException {
    if (count - MAX_EMPTY_ITEMS > remaining()) {
      throw new EOFException();
    }
    for (long done = 0; done < count; done++) {
      item.run(out);
      requireWithinLimits(out);
    }
  }

  private void string(JsonSliceWriter out) throws IOException {
    long length = in.readLong();
    int from = skip(length);
    out.string(message, from, from + (int) length);
  }

  private void base64(long length, JsonSliceWriter out) throws IOException {
    int from = skip(length);
    byte[] text =
        Base64.getEncoder().encode(Arrays.copyOfRange(message, from, from + (int) length));
    out.string(text, 0, text.length);
  }

  /** JSON has no number for NaN or an infinity. */
  private static void floating(String text, JsonSliceWriter out) {
    if (Character.isDigit(text.charAt(text.length() - 1))) {
      out.decimal(text);
    } else {
      out.string(text);
    }
  }

  /** Returns where the bytes start. They are used in place, so a false length allocates nothing. */
  private int skip(long length) throws IOException {
    int remaining = remaining();
    if (length < 0 || length > remaining) {
      throw new EOFException();
    }
    in.skipFixed((int) length);
    return message.length - remaining;
  }

  private int remaining() throws IOException {
    return in.inputStream().available();
  }

  private static void requireWithinLimits(JsonSliceWriter out) {
    if (out.isOverLimit()) {
      throw BadMessageException.byProducer(
          "as JSON it would be over %s MiB, or nest deeper than %s levels"
              .formatted(JsonReader.MAX_MESSAGE_BYTES >> 20, JsonReader.MAX_DEPTH));
    }
  }
}
