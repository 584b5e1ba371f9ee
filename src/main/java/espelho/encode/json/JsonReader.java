package espelho.encode.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The JSON reader behind {@link JsonRowReader}, {@link JsonSlice} and JSON column values. Jackson
 * checks the syntax and finds the tokens, but values are taken from the input's own bytes, so
 * numbers keep every digit. Jackson's exceptions quote the input, so none leaves this class.
 */
public final class JsonReader implements JsonValue, AutoCloseable {

  public static final int MAX_MESSAGE_BYTES = 128 << 20;
  public static final int MAX_DEPTH = 200;
  static final int MAX_NAME_BYTES = 64 << 10;

  private static final byte[] BYTE_ORDER_MARK = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};

  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MAX_DEPTH)
                  .maxNameLength(MAX_NAME_BYTES)
                  .maxStringLength(Integer.MAX_VALUE)
                  .maxNumberLength(Integer.MAX_VALUE)
                  .build())
          .build();

  private final byte[] utf8;
  private final int from;
  private final int to;
  private final JsonParser parser;

  public JsonReader(byte[] utf8, int from, int to) {
    this.utf8 = utf8;
    this.from = from;
    this.to = to;
    try {
      parser = FACTORY.createParser(utf8, from, to - from);
    } catch (IOException e) {
      throw new InvalidJsonException(e);
    }
  }

  /** The index at which the JSON in this range starts, after any byte order mark. */
  public static int skipByteOrderMark(byte[] utf8, int from, int to) {
    int end = Math.min(to, from + BYTE_ORDER_MARK.length);
    return Arrays.equals(utf8, from, end, BYTE_ORDER_MARK, 0, BYTE_ORDER_MARK.length) ? end : from;
  }

  /** Moves to the next token. Null at the end of the input. */
  public @Nullable JsonToken next() {
    try {
      return parser.nextToken();
    } catch (IOException e) {
      throw new InvalidJsonException(e);
    }
  }

  /** Moves to the value of the object's next field, and returns its name. Null after the last. */
  @Nullable String nextField() {
    try {
      String name = parser.nextFieldName();
      if (name != null) {
        parser.nextToken();
      }
      return name;
    } catch (IOException e) {
      throw new InvalidJsonException(e);
    }
  }

  /** Moves to the last token of the current value. */
  void skip() {
    try {
      parser.skipChildren();
    } catch (IOException e) {
      throw new InvalidJsonException(e);
    }
  }

  @Override
  public boolean isNull() {
    return parser.currentToken() == JsonToken.VALUE_NULL;
  }

  @Override
  public void write(ValueSink sink, ByteOutput out) {
    int start = tokenStart();
    switch (parser.currentToken()) {
      case VALUE_STRING -> writeString(start + 1, sink, out);
      case VALUE_TRUE -> sink.writeBoolean(true, out);
      case VALUE_FALSE -> sink.writeBoolean(false, out);
      case START_OBJECT, START_ARRAY -> {
        skip();
        sink.writeText(utf8, start, tokenStart() + 1, out);
      }
      default -> sink.writeNumber(utf8, start, literalEnd(start), out);
    }
  }

  private void writeString(int start, ValueSink sink, ByteOutput out) {
    int end = Utf8.endOfPlainText(utf8, start, to);
    if (end < to && utf8[end] == '"') {
      sink.writeText(utf8, start, end, out);
    } else {
      byte[] unescaped = Utf8.encode(string());
      sink.writeText(unescaped, 0, unescaped.length, out);
    }
  }

  /** Returns the current value with this many levels of children, and moves to its last token. */
  JsonSlice tree(String name, int levels) {
    JsonToken token = parser.currentToken();
    int start = tokenStart();
    if (!token.isStructStart()) {
      int end = token == JsonToken.VALUE_STRING ? stringEnd(start) : literalEnd(start);
      return new JsonSlice(utf8, start, end, token, name, null);
    }
    List<JsonSlice> children = levels == 0 ? null : new ArrayList<>();
    if (children == null) {
      skip();
    } else if (token == JsonToken.START_OBJECT) {
      for (String field = nextField(); field != null; field = nextField()) {
        children.add(tree(field, levels - 1));
      }
    } else {
      while (next() != JsonToken.END_ARRAY) {
        children.add(tree("", levels - 1));
      }
    }
    return new JsonSlice(utf8, start, tokenStart() + 1, token, name, children);
  }

  /** The contents of the current string. */
  String string() {
    try {
      return parser.getText();
    } catch (IOException e) {
      throw new InvalidJsonException(e);
    }
  }

  public boolean isAtTopLevel() {
    return parser.getParsingContext().inRoot();
  }

  public void requireEnd() {
    if (next() != null) {
      throw BadValueException.malformed("more text follows the JSON value");
    }
  }

  @Override
  public void close() {
    try {
      parser.close();
    } catch (IOException e) {
      throw new InvalidJsonException(e);
    }
  }

  /** The index in the input at which the current token starts. */
  public int tokenStart() {
    return from + (int) parser.currentTokenLocation().getByteOffset();
  }

  /** An unterminated string is rejected when Jackson moves past it. */
  private int stringEnd(int openingQuote) {
    int at = openingQuote + 1;
    while (at < to && utf8[at] != '"') {
      at += utf8[at] == '\\' ? 2 : 1;
    }
    return at + 1;
  }

  /** The index after the number, true, false or null that starts at this index. */
  public int literalEnd(int start) {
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
}
