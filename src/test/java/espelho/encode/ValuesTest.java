package espelho.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.SourcePosition;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ValuesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          int2           | 32768                           | out of the type's range
          int4           | -2147483649                     | out of the type's range
          int8           | 9223372036854775808             | out of the type's range
          int8           | 18446744073709551617            | out of the type's range
          int8           | 1e99999999999999999999          | out of the type's range
          int4           | 1.5                             | has a fraction
          int4           | ""                              | not a number
          int4           | "1,000"                         | not a number
          int4           | NaN                             | not a number
          int4           | [1]                             | not a number
          numeric        | {"a":1}                         | not a number
          float8         | [1]                             | not a number
          bool           | [true]                          | not true, false, 1 or 0
          bytea          | [12]                            | not base64
          uuid           | ["0123456789abcdef0123456789ab"] | not a UUID
          date           | ["2026-01-31"]                  | not an ISO 8601 date
          time           | {}                              | not an ISO 8601 time of day
          numeric(4,2)   | 100                             | out of the type's range
          numeric(4,2)   | 1.005                           | needs a scale of 3
          numeric(2,-2)  | 1250                            | would be rounded
          numeric(4,2)   | "Infinity"                      | out of the type's range
          numeric        | 1e131072                        | more digits than PostgreSQL
          numeric        | 1e-999999999                    | more digits than PostgreSQL
          numeric        | "1.2.3"                         | not a number
          numeric        | "1e"                            | not a number
          numeric        | "."                             | not a number
          float4         | 1e39                            | out of the type's range
          float8         | 1e-400                          | out of the type's range
          float8         | "1d"                            | not a number
          money          | 1.0001                          | more digits than the type keeps
          bool           | 2                               | not true, false, 1 or 0
          bool           | -1                              | not true, false, 1 or 0
          varchar(2)     | "😀😀😀"                        | too long, at 3 characters
          varchar(2)     | "ab "                           | too long, at 3 characters
          bpchar(2)      | "ab c "                         | too long, at 4 characters
          char           | "ab"                            | too long, at 2 bytes
          bytea          | "a*bc"                          | not base64
          bytea          | 1234                            | not base64
          uuid           | "123e4567e89b12d3a45642661417400g"  | not a UUID
          uuid           | "123e4567e89b12d3a4564266141740000" | not a UUID
          date           | "2026-02-29"                    | not an ISO 8601 date
          date           | "01/02/2026"                    | not an ISO 8601 date
          date           | "2026-01-01T00:00:01"           | has a time of day
          timestamp      | 1767225600000                   | not an ISO 8601 date
          timestamp      | "10:00:00"                      | not an ISO 8601 date
          timestamp      | "2026-01-01T24:00:01"           | not an ISO 8601 date
          timestamp      | "+300000-01-01T00:00:00"        | year is out of range
          timestamp(3)   | "2026-01-01T00:00:00.1234"      | more fractional digits
          timetz(0)      | "10:00:00.5Z"                   | more fractional digits
          interval(1)    | "PT1.25S"                       | more fractional digits
          time           | "2026-01-01T10:00:00"           | not an ISO 8601 time of day
          jsonb          | "plain words"                   | not valid JSON
          jsonb          | ""                              | not JSON text
          jsonb          | "[1] 2"                         | more text follows
          jsonb          | [NaN]                           | not JSON text
          jsonb          | [1e999999]                      | more digits than PostgreSQL
          json           | ["\\udc00\\ud800"]              | half of a surrogate pair
          hstore         | "{\\"a\\":\\"cut=>off"          | not a JSON object or hstore text
          hstore         | ["a=>b"]                        | not a JSON object or hstore text
          hstore         | [1,"a=>b"]                      | not a JSON object or hstore text
          hstore         | {"a":"1","a\\u0000":"2"}        | has a key twice
          hstore         | {"a":"\\ud800"}                 | half of a surrogate pair
          varchar(2)[]   | ["abc"]                         | too long
          int4[]         | [[1,2],[3]]                     | differ in length
          int4[]         | [[1],null]                      | differ in length
          int4[]         | [[]]                            | empty
          int4[]         | [[[[[[[1]]]]]]]                 | more than 6 dimensions
          int4[]         | 1                               | not a JSON array
          """)
  void whatWouldBeCutRoundedOrGuessedIsRefused(String type, String json, String reason) {
    assertThatThrownBy(() -> TestColumns.encodeOne(type, json))
        .isInstanceOf(EspelhoException.class)
        .hasMessageContaining("column v (" + type + ")")
        .hasMessageContaining(reason);
  }

  static Stream<Arguments> javaValues() {
    String uuid = "123e4567-e89b-12d3-a456-426614174000";
    byte[] rowversion = {0, 0, 0, 0, 0, 0, 1, 2};
    LocalDateTime time = LocalDateTime.parse("1969-12-31T23:59:59.9999999");
    return Stream.of(
        arguments("int8", 7, "7"),
        arguments("int2", (byte) -7, "-7"),
        arguments("int2", true, "1"),
        arguments("int4", new BigDecimal("1.00E+3"), "1000"),
        arguments("int8", rowversion, "258"),
        arguments("bool", (short) 1, "true"),
        arguments("numeric", new BigInteger("123456789012345678901"), "123456789012345678901"),
        arguments("numeric(4,2)", 0.1, "0.10"),
        arguments("numeric", Double.NaN, "NaN"),
        arguments("float8", 0.1f, "0.1"),
        arguments("float4", 0.1f, "0.1"),
        arguments("bytea", rowversion, "\"AAAAAAAAAQI=\""),
        arguments("uuid", UUID.fromString(uuid), '"' + uuid + '"'),
        arguments("text", UUID.fromString(uuid), '"' + uuid + '"'),
        arguments("text", new BigDecimal("1.0E-8"), "\"0.000000010\""),
        arguments("text", LocalDateTime.parse("2026-01-01T00:00"), "\"2026-01-01T00:00:00\""),
        arguments("jsonb", "{\"a\": 1.10}", "{\"a\": 1.10}"),
        arguments("jsonb", LocalDate.parse("2026-01-01"), "\"\\\"2026-01-01\\\"\""),
        arguments("date", LocalDateTime.parse("0001-01-01T00:00"), "\"0001-01-01\""),
        arguments("timestamp", LocalDate.parse("9999-12-31"), "\"9999-12-31 00:00\""),
        arguments("timestamp", time, "\"1969-12-31T23:59:59.999999\""),
        arguments(
            "timestamp", time.atOffset(ZoneOffset.ofHours(2)), "\"1969-12-31 21:59:59.999999\""),
        arguments("timestamptz", time.toInstant(ZoneOffset.UTC), "\"1969-12-31T23:59:59.999999Z\""),
        arguments("time", time.toLocalTime(), "\"23:59:59.999999\""),
        arguments("timetz", OffsetTime.parse("10:00-03:00"), "\"10:00:00-03\""));
  }

  @ParameterizedTest
  @MethodSource("javaValues")
  void aJavaValueIsWrittenAsItsJsonFormIs(String type, Object value, String json) {
    assertThat(encodeValue(type, value).tuple())
        .isEqualTo(TestColumns.encodeOne(type, json).tuple());
  }

  @Test
  void aJavaStringWithALoneSurrogateIsRefused() {
    assertThatThrownBy(() -> encodeValue("text", "a\ud800"))
        .hasMessageContaining("half of a surrogate pair");
  }

  private static Change encodeValue(String type, Object value) {
    return TestColumns.encoder("id int4 key", "v " + type)
        .encodeValues(
            Op.READ, List.of("V", "ID"), new Object[] {value, 1}, SourcePosition.SNAPSHOT, 0);
  }
}
