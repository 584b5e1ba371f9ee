package espelho.encode.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.value.DecimalDigits;
import espelho.encode.value.ValueWriter;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One JSON text in valid UTF-8. Jackson checks it and finds its values; their bytes go to the
 * writers straight from the input. Jackson's exceptions quote the input, so none leaves this class.
 */
public final class JsonInput implements AutoCloseable {
  private final byte[] utf8;
  private final int from;
  private final int to;
  private final JsonParser parser;

  public JsonInput(byte[] utf8, int from, int to) {
    this.utf8 = utf8;
    this.from = from;
    this.to = to;
    try {
      parser = JsonText.parser(utf8, from, to);
    } catch (IOException e) {
      throw refusal(e);
    }
  }

  /** Null at the end of the input. */
  public @Nullable JsonToken next() {
    try {
      return parser.nextToken();
    } catch (IOException e) {
      throw refusal(e);
    }
  }

  /** Null at the end of the object. */
  public @Nullable String nextName() {
    try {
      return parser.nextFieldName();
    } catch (IOException e) {
      throw refusal(e);
    }
  }

  /** Moves to the last token of the current value. */
  public void skip() {
    try {
      parser.skipChildren();
    } catch (IOException e) {
      throw refusal(e);
    }
  }

  public void requireEnd() {
    if (next() != null) {
      throw BadValueException.malformed("more text follows the JSON value");
    }
  }

  public boolean isAtTopLevel() {
    return parser.getParsingContext().inRoot();
  }

  /** Writes the current value, which is not null, and moves to its last token. */
  public void write(ValueWriter writer, ByteOutput out) {
    switch (parser.currentToken()) {
      case VALUE_STRING -> writeString(writer, out);
      case VALUE_TRUE -> writer.bool(true, out);
      case VALUE_FALSE -> writer.bool(false, out);
      case START_OBJECT, START_ARRAY -> {
        int start = tokenStart();
        skip();
        writer.nested(utf8, start, tokenStart() + 1, out);
      }
      default -> {
        int start = tokenStart();
        writer.number(utf8, start, numberEnd(start), out);
      }
    }
  }

  private void writeString(ValueWriter writer, ByteOutput out) {
    int start = tokenStart() + 1;
    int end = start;
    while (end < to && utf8[end] != '"' && utf8[end] != '\\') {
      end++;
    }
    if (end < to && utf8[end] == '"') {
      // A raw control character is still refused: Jackson passes over the string afterwards.
      writer.text(utf8, start, end, out);
      return;
    }
    try {
      byte[] unescaped = Utf8.encode(parser.getText());
      writer.text(unescaped, 0, unescaped.length, out);
    } catch (IOException e) {
      throw refusal(e);
    }
  }

  /** Reads the current number; false for NaN and the infinities. */
  public boolean readNumber(DecimalDigits decimal) {
    int start = tokenStart();
    return decimal.read(utf8, start, numberEnd(start));
  }

  private int tokenStart() {
    return from + (int) parser.currentTokenLocation().getByteOffset();
  }

  private int numberEnd(int start) {
    int end = start;
    while (end < to
        && utf8[end] > ' '
        && utf8[end] != ','
        && utf8[end] != '}'
        && utf8[end] != ']') {
      end++;
    }
    return end;
  }

  private static BadValueException refusal(IOException failure) {
    return BadValueException.malformed(
        failure instanceof StreamConstraintsException
            ? "the JSON " + JsonText.OVER_LIMIT
            : "it is not valid JSON" + JsonText.place(failure, 0));
  }

  @Override
  public void close() {
    try {
      parser.close();
    } catch (IOException e) {
      throw refusal(e);
    }
  }
}
