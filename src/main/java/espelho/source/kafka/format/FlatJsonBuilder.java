package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.ByteArrayOutputStream;

/** Writes a flat row's JSON from pieces of a message. */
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

  /** Text that is JSON as it stands. */
  void literal(String json) {
    out.writeBytes(json.getBytes(UTF_8));
  }

  byte[] finish() {
    out.write('}');
    return out.toByteArray();
  }
}
