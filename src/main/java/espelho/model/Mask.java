package espelho.model;

import java.io.Serializable;

/** What is written in place of a column's values. Each prints as the pipeline file writes it. */
public sealed interface Mask extends Serializable {
  Mask HASH = new Hash();
  Mask REDACT = new Redact();

  /** The number of characters written for a value whose text has this many. */
  int maskedLength(int textLength);

  /** Whether every value is written with the same number of characters. */
  boolean hasFixedLength();

  /** Whether the type is text, varchar, char or citext, or a domain over one of them. */
  static boolean isText(ColumnType type) {
    return type.wireType() == WireType.TEXT && !type.isEnum();
  }

  /**
   * Whether a column of this type holds the mask of a value whose text has this length. Not a
   * default method, with which initializing this interface and its records could deadlock.
   */
  static boolean fits(Mask mask, ColumnType type, int textLength) {
    // A text type's modifier is its length plus four.
    return isText(type)
        && (type.modifier() < 4 || type.modifier() - 4 >= mask.maskedLength(textLength));
  }

  /** HMAC-SHA-256 under {@code mask_key}, in hexadecimal. Distinct values stay distinct. */
  record Hash() implements Mask {
    public static final int LENGTH = 64;

    @Override
    public int maskedLength(int textLength) {
      return LENGTH;
    }

    @Override
    public boolean hasFixedLength() {
      return true;
    }

    @Override
    public String toString() {
      return "hash";
    }
  }

  /** The same text for every value. */
  record Redact() implements Mask {
    public static final String TEXT = "***";

    @Override
    public int maskedLength(int textLength) {
      return TEXT.length();
    }

    @Override
    public boolean hasFixedLength() {
      return true;
    }

    @Override
    public String toString() {
      return "redact";
    }
  }

  /** An asterisk for each character but the last ones. A value without others is all asterisks. */
  record KeepLast(int characters) implements Mask {
    @Override
    public int maskedLength(int textLength) {
      return textLength;
    }

    @Override
    public boolean hasFixedLength() {
      return false;
    }

    @Override
    public String toString() {
      return "{keep_last: " + characters + "}";
    }
  }
}
