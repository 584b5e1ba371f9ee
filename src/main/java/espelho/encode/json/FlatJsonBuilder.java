package espelho.encode.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.ByteArrayOutputStream;

/** Builds a flat JSON row from parts of a message, copying values byte for byte. */
public final class FlatJsonBuilder {
  private final ByteArrayOutputStream out;
  private boolean first = true;

  public FlatJsonBuilder(int expectedBytes) {
    out = new ByteArrayOutputStream(expectedBytes);
    out.write('{');
  }

  /** Begins a field; one value must follow. */
  public FlatJsonBuilder field(String name) {
    if (!first) {
      out.write(',');
    }
    first = false;
    string(name);
    out.write(':');
    return this;
  }

  public void copy(JsonSlice value) {
    value.copyTo(out);
  }

  public void string(String text) {
    out.write('"');
    out.writeBytes(JsonStringEncoder.getInstance().quoteAsUTF8(text));
    out.write('"');
  }

  /** Appends text that is already JSON. */
  public void literal(String json) {
    out.writeBytes(json.getBytes(UTF_8));
  }

  public byte[] finish() {
    out.write('}');
    return out.toByteArray();
  }
}
