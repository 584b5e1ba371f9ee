package espelho.lab.bench;

import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.SplittableRandom;
import java.util.UUID;

/**
 * A column of a benchmark table. It encodes its own values, so that the expected checksum does not
 * depend on the code under test.
 *
 * @param length the number of characters, for a text column
 */
record BenchColumn(String name, Type type, int length) implements Serializable {
  private static final Instant POSTGRES_EPOCH = Instant.parse("2000-01-01T00:00:00Z");
  private static final long POSTGRES_EPOCH_DAY = LocalDate.of(2000, 1, 1).toEpochDay();
  private static final int LONGEST_TEXT = 1 << 20;
  private static final String LETTERS = letters();

  enum Type {
    KEY("int8", 20, "bigint not null"),
    TEXT("text", 25, "nvarchar(200)"),
    AMOUNT("numeric", 1700, "decimal(12,2)"),
    COUNT("int4", 23, "int"),
    FLAG("bool", 16, "bit"),
    DATE("date", 1082, "date"),
    TIMESTAMP("timestamptz", 1184, "datetimeoffset(6)"),
    GUID("uuid", 2950, "uniqueidentifier");

    final String postgres;
    final int oid;
    final String sqlServer;

    Type(String postgres, int oid, String sqlServer) {
      this.postgres = postgres;
      this.oid = oid;
      this.sqlServer = sqlServer;
    }
  }

  BenchColumn(String name, Type type) {
    this(name, type, 0);
  }

  String definition() {
    return name + " " + type.postgres + (type == Type.AMOUNT ? "(12,2)" : "");
  }

  Object value(RowEvent event, SplittableRandom random) {
    return switch (type) {
      case KEY -> (long) event.id();
      case TEXT -> {
        int start = random.nextInt(LONGEST_TEXT);
        yield LETTERS.substring(start, start + length);
      }
      case AMOUNT -> BigDecimal.valueOf(random.nextLong(100, 1_000_000), 2);
      case COUNT -> random.nextInt(1000);
      case FLAG -> random.nextBoolean();
      case DATE -> LocalDate.ofEpochDay(random.nextInt(18_000, 21_000));
      case TIMESTAMP ->
          Instant.EPOCH.plus(event.micros(), ChronoUnit.MICROS).atOffset(ZoneOffset.UTC);
      case GUID -> new UUID(random.nextLong(), random.nextLong());
    };
  }

  void writeJson(Object value, StringBuilder out) {
    out.append('"').append(name).append("\":");
    if (value instanceof Number || value instanceof Boolean) {
      out.append(value);
    } else {
      out.append('"')
          .append(value instanceof OffsetDateTime at ? at.toInstant() : value)
          .append('"');
    }
  }

  /** Writes the value's length and bytes, as in a binary COPY or array. */
  void writeBinary(Object value, ByteBuffer out) {
    int start = out.position();
    out.putInt(0);
    switch (type) {
      case KEY -> out.putLong((Long) value);
      case TEXT -> out.put(((String) value).getBytes(StandardCharsets.UTF_8));
      case AMOUNT -> writeAmount(((BigDecimal) value).unscaledValue().intValue(), out);
      case COUNT -> out.putInt((Integer) value);
      case FLAG -> out.put((byte) ((Boolean) value ? 1 : 0));
      case DATE -> out.putInt((int) (((LocalDate) value).toEpochDay() - POSTGRES_EPOCH_DAY));
      case TIMESTAMP ->
          out.putLong(
              ChronoUnit.MICROS.between(POSTGRES_EPOCH, ((OffsetDateTime) value).toInstant()));
      case GUID ->
          out.putLong(((UUID) value).getMostSignificantBits())
              .putLong(((UUID) value).getLeastSignificantBits());
    }
    out.putInt(start, out.position() - start - Integer.BYTES);
  }

  /** Amounts are from 1 to 9,999.99, which is one base-10,000 digit on each side of the point. */
  private static void writeAmount(int cents, ByteBuffer out) {
    boolean whole = cents % 100 == 0;
    out.putShort((short) (whole ? 1 : 2)).putInt(0).putShort((short) 2);
    out.putShort((short) (cents / 100));
    if (!whole) {
      out.putShort((short) (cents % 100 * 100));
    }
  }

  private static String letters() {
    StringBuilder text = new StringBuilder();
    new SplittableRandom(1).ints(2 * LONGEST_TEXT, 'a', 'z' + 1).forEach(text::appendCodePoint);
    return text.toString();
  }
}
