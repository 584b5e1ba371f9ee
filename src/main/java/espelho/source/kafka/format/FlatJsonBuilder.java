package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import espelho.encode.json.JsonSlice;
import java.io.ByteArrayOutputStream;

/** Builds a flat JSON row from parts of a message, copying values byte for byte. */
final class FlatJsonBuilder {
  private final ByteArrayOutputStream out;
  private boolean first = true;

  FlatJsonBuilder(int expectedBytes) {
    out = new ByteArrayOutputStream(expectedBytes);
    out.write('{');
  }

  /** Begins a field; one value must follow. */
  FlatJsonBuilder field(String name) {
    if (!first) {
      out.write(',');
    }
    first = false;
    string(name);
    out.write(':');
    return this;
  }

  void copy(JsonSlice value) {
    value.copyTo(out);
  }

  void string(String text) {
    out.write('"');
    out.writeBytes(JsonStringEncoder.getInstance().quoteAsUTF8(text));
    out.write('"');
  }

  /** Appends text that is already JSON. */
  void literal(String json) {
    out.writeBytes(json.getBytes(UTF_8));
  }

  byte[] finish() {
    out.write('}');
    return out.toByteArray();
  }
}
