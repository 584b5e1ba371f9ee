package espelho.sink.kafka;

import espelho.lab.sqlserver.engine.SqlVariant;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A SQL Server type, random values of it that favour its edges, and the PostgreSQL types for it.
 */
record SqlServerTypeSample(String declared, Function<Random, Object> values, List<String> targets) {
  private static final String[] LATIN = {
    "a", "Z", " ", "\"", "\\", "\n", "\t", "\0", "é", "€", "/", "\\u0000", "1"
  };
  private static final String[] WIDE = {
    "a", " ", "\"", "\\", "\r", "\0", "日", "😀", "\u2028", "\ufeff", "\u007f", "ß"
  };
  private static final String[] TIMES = {"timestamp", "timestamptz"};

  static final List<SqlServerTypeSample> ALL =
      List.of(
          of("bit", Random::nextBoolean, "boolean", "smallint", "jsonb"),
          of("tinyint", random -> whole(random, 0, 255), "smallint"),
          of("smallint", random -> whole(random, Short.MIN_VALUE, Short.MAX_VALUE), "smallint"),
          of(
              "int",
              random -> whole(random, Integer.MIN_VALUE, Integer.MAX_VALUE),
              "integer",
              "numeric",
              "jsonb"),
          of(
              "bigint",
              random -> whole(random, Long.MIN_VALUE, Long.MAX_VALUE),
              "bigint",
              "double precision"),
          of("decimal(38,0)", random -> decimal(random, 126, 0), "numeric(38,0)"),
          of("numeric(38,37)", random -> decimal(random, 126, 37), "numeric", "double precision"),
          of("money", random -> decimal(random, 63, 4), "numeric(19,4)"),
          of("smallmoney", random -> decimal(random, 31, 4), "numeric(10,4)"),
          of("real", SqlServerTypeSample::real, "real", "double precision", "numeric"),
          of("float", SqlServerTypeSample::doublePrecision, "double precision", "numeric"),
          of(
              "date",
              random -> moment(random, 1, 9999).toLocalDate(),
              "date",
              "timestamp",
              "timestamptz"),
          of("time(7)", random -> moment(random, 1, 9999).toLocalTime(), "time"),
          of(
              "smalldatetime",
              random -> moment(random, 1900, 2078).truncatedTo(ChronoUnit.MINUTES),
              TIMES),
          of("datetime", random -> moment(random, 1753, 9998), TIMES),
          of("datetime2(7)", random -> moment(random, 1, 9999), TIMES),
          of("datetimeoffset(7)", SqlServerTypeSample::zoned, TIMES),
          of("uniqueidentifier", random -> new UUID(random.nextLong(), random.nextLong()), "uuid"),
          of("char(60)", random -> text(random, LATIN), "char(60)"),
          of("varchar(60)", random -> text(random, LATIN), "varchar(60)"),
          of("varchar(max)", random -> text(random, LATIN)),
          of("text", random -> text(random, LATIN)),
          of("nchar(20)", random -> text(random, WIDE), "char(20)"),
          of("nvarchar(20)", random -> text(random, WIDE), "varchar(20)"),
          of("nvarchar(max)", random -> text(random, WIDE).repeat(500)),
          of(
              "nvarchar(99)",
              random -> "{\"a\": [" + random.nextInt() + ", \"é\\u0000\\n\"]}",
              "json",
              "jsonb"),
          of("ntext", random -> text(random, WIDE)),
          of("xml", random -> "<a b=\"ç\">" + random.nextInt() + "</a>", "xml"),
          of("binary(9)", SqlServerTypeSample::bytes, "bytea"),
          of("varbinary(max)", SqlServerTypeSample::bytes, "bytea"),
          of("image", SqlServerTypeSample::bytes, "bytea"),
          of("hierarchyid", random -> HexFormat.of().parseHex(pick(random, "", "58", "5AC0"))),
          of("geometry", SqlServerTypeSample::point),
          of("geography", SqlServerTypeSample::point),
          of("sql_variant", SqlServerTypeSample::variant));

  /** Every type also goes into {@code text}, which hides nothing. */
  private static SqlServerTypeSample of(
      String declared, Function<Random, Object> values, String... targets) {
    return new SqlServerTypeSample(
        declared, values, Stream.concat(Stream.of(targets), Stream.of("text")).toList());
  }

  private static long whole(Random random, long least, long most) {
    return pick(
        random, least, most, 0L, random.nextLong(least, most), random.nextLong(least, most));
  }

  private static BigDecimal decimal(Random random, int bits, int scale) {
    BigInteger digits = new BigInteger(pick(random, bits, random.nextInt(bits)), random);
    return new BigDecimal(random.nextBoolean() ? digits : digits.negate(), scale);
  }

  private static Object real(Random random) {
    float any = Float.intBitsToFloat(random.nextInt());
    return pick(
        random,
        Float.MAX_VALUE,
        Float.MIN_NORMAL,
        -0f,
        random.nextFloat(),
        Float.isFinite(any) ? any : 0.1f);
  }

  private static Object doublePrecision(Random random) {
    double any = Double.longBitsToDouble(random.nextLong());
    return pick(
        random,
        -Double.MAX_VALUE,
        Double.MIN_NORMAL,
        -0d,
        2e23,
        random.nextDouble(),
        Double.isFinite(any) ? any : 0.1);
  }

  /** One of them is in an hour that São Paulo's clocks skipped. */
  private static LocalDateTime moment(Random random, int firstYear, int lastYear) {
    LocalDate day =
        LocalDate.ofYearDay(random.nextInt(firstYear, lastYear + 1), random.nextInt(1, 366));
    return pick(
        random,
        LocalDate.of(firstYear, 1, 1).atStartOfDay(),
        LocalDate.of(lastYear, 12, 31).atTime(23, 59, 59, 999_999_900),
        LocalDateTime.of(2017, 10, 15, 0, 30),
        day.atTime(LocalTime.ofNanoOfDay(random.nextLong(864_000_000_000L) * 100)),
        day.atTime(LocalTime.ofSecondOfDay(random.nextInt(86_400))));
  }

  private static Object zoned(Random random) {
    return moment(random, 2, 9998)
        .atOffset(ZoneOffset.ofTotalSeconds(60 * (int) whole(random, -840, 840)));
  }

  private static String text(Random random, String[] pieces) {
    return Stream.generate(() -> pick(random, pieces))
        .limit(random.nextInt(10))
        .collect(Collectors.joining());
  }

  private static byte[] bytes(Random random) {
    byte[] bytes = new byte[random.nextInt(10)];
    random.nextBytes(bytes);
    return bytes;
  }

  /** In the layout of [MS-SSCLRT]. */
  private static byte[] point(Random random) {
    return ByteBuffer.allocate(22)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(4326)
        .put((byte) 1)
        .put((byte) 0x0C)
        .putDouble(random.nextDouble(-90, 90))
        .putDouble(random.nextDouble(-90, 90))
        .array();
  }

  private static Object variant(Random random) {
    return pick(
        random,
        SqlVariant.of("int", random.nextInt()),
        SqlVariant.of("float", random.nextDouble()),
        SqlVariant.of("nvarchar(20)", text(random, WIDE)),
        SqlVariant.of("varbinary(9)", bytes(random)),
        SqlVariant.of("datetime2(7)", moment(random, 1, 9999)));
  }

  @SafeVarargs
  private static <T> T pick(Random random, T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
