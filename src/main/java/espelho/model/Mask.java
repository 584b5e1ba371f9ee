package espelho.model;

import java.io.Serializable;

/** What is written in place of a column's values. Each prints as the pipeline file writes it. */
public sealed interface Mask extends Serializable {
  Mask HASH = new Hash();
  Mask REDACT = new Redact();

  /** HMAC-SHA-256 under {@code mask_key}, in hexadecimal. Distinct values stay distinct. */
  record Hash() implements Mask {
    public static final int LENGTH = 64;

    @Override
    public String toString() {
      return "hash";
    }
  }

  /** The same text for every value. */
  record Redact() implements Mask {
    public static final String TEXT = "***";

    @Override
    public String toString() {
      return "redact";
    }
  }

  /** An asterisk for each character but the last ones. A value without others is all asterisks. */
  record KeepLast(int characters) implements Mask {
    @Override
    public String toString() {
      return "{keep_last: " + characters + "}";
    }
  }
}
