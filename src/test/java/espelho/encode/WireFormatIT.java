package espelho.encode;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.TextNode;
import espelho.lab.postgres.PostgresServer;
import espelho.model.ColumnNameRules;
import espelho.model.TableBinding;
import espelho.model.WireType;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Copies encoded rows into a real PostgreSQL, which then judges them by its own reading. */
class WireFormatIT {
  private static final String ZONE = "America/Sao_Paulo";
  private static final byte[] COPY_HEADER =
      "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(StandardCharsets.ISO_8859_1);

  private static Connection connection;

  private final Random random = new Random(20260726);

  @BeforeAll
  static void connect() throws SQLException {
    connection = PostgresServer.shared().createDatabase("create extension hstore").connect();
    execute("set time zone '" + ZONE + "'");
  }

  @AfterAll
  static void disconnect() throws SQLException {
    connection.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          int4          | 1e3                                  | 1000
          int4          | " -1.0 "                             | -1
          int8          | -9223372036854775808                 | -9223372036854775808
          numeric       | 249.900                              | 249.900
          numeric       | -0.00                                | 0.00
          numeric       | NaN                                  | NaN
          numeric       | "-inf"                               | -Infinity
          numeric(4,2)  | 99.990000                            | 99.99
          numeric(2,-2) | 9900                                 | 9900
          numeric(2,4)  | 0.0099                               | 0.0099
          float8        | -Infinity                            | -Infinity
          float8        | -0.0                                 | -0
          money         | -1.5e1                               | -15.00
          bool          | "T"                                  | true
          bool          | 0                                    | false
          text          | 1.10                                 | 1.10
          text          | {"a": [1]}                           | {"a": [1]}
          varchar(2)    | "\\ud83d\\ude00é"                    | 😀é
          bpchar(2)     | "ab    "                             | ab
          bytea         | "AP8\\r\\n="                         | \\x00ff
          uuid          | "{123E4567-E89B-12D3-A456-426614174000}" | 123e4567e89b12d3a456426614174000
          date          | "2026-01-01T00:00:00-03:00"          | 2026-01-01
          date          | "0000-01-01"                         | 0001-01-01 BC
          time          | "24:00:00"                           | 24:00:00
          time          | "23:00+00:00"                        | 23:00
          timetz        | "10:00:00.9999999-03:00"             | 10:00:00.999999-03
          timestamp     | "9999-12-31 23:59:59.9999999"        | 9999-12-31 23:59:59.999999
          timestamp     | "2026-07-26 08:02:31.5 -03:00"       | 2026-07-26 11:02:31.5
          timestamp(3)  | "2026-07-26T11:02:31.1230009"        | 2026-07-26 11:02:31.123
          timestamptz   | "2018-11-04T00:30:00"                | 2018-11-04 00:30:00
          timestamptz   | "2018-02-17T23:30:00"                | 2018-02-17 23:30:00
          timestamptz   | "infinity"                           | infinity
          interval      | "PT1.9999999S"                       | 1.999999 seconds
          json          | "{\\"b\\": 1.10,  \\"a\\": 2}"       | {"b": 1.10,  "a": 2}
          jsonb         | {"n":12345678901234567890.10,"s":"\\ud83d\\ude00\\u0000"} | {"n":12345678901234567890.10,"s":"😀"}
          jsonb         | {"\\ud83d\\ude00":1}                 | {"😀":1}
          jsonb         | true                                 | true
          inet          | "10.0.0.1/8"                         | 10.0.0.1/8
          hstore        | {"a":"b, c","n":null,"s":"NULL","":""} | a=>"b, c", n=>NULL, s=>"NULL", ""=>""
          hstore        | "{\\"a=>b\\":\\"c\\"}"               | "a=>b"=>c
          hstore        | {"q\\"\\\\":"\\\\\\"\\u0000"}        | "q\\"\\\\"=>"\\\\\\""
          hstore        | {"\\ud83d\\ude00":1.10,"t":true,"o":{"x":[1]}} | 😀=>1.10, t=>true, o=>"{\\"x\\":[1]}"
          hstore        | " { } "                              | ``
          hstore        | "\\"a\\"=>\\"{}\\", b=>NULL"         | a=>{}, b=>NULL
          hstore        | "{a=>b}"                             | "{a"=>"b}"
          hstore[]      | [{"a":"\\""},"{}",null,"b=>1"]       | {"a=>\\"\\\\\\"\\"","",NULL,b=>1}
          text[]        | ["a,b","q\\"\\\\",null,"NULL",""]    | {"a,b","q\\"\\\\",NULL,"NULL",""}
          int2[]        | [[1,2e0],[-3,null]]                  | {{1,2},{-3,NULL}}
          int4[]        | "[]"                                 | {}
          bool[]        | [1,false]                            | {t,f}
          date[]        | ["-infinity","0000-01-01"]           | {-infinity,0001-01-01 BC}
          jsonb[]       | [[1],{"a":null}]                     | {[1],"{\\"a\\":null}"}
          """)
  void postgresReadsWhatWasMeant(String type, String json, String meant) throws Exception {
    assertThat(differences(type, List.of(json), List.of(meant))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "int2",
        "int4",
        "int8",
        "float4",
        "float8",
        "numeric",
        "numeric(38,10)",
        "text",
        "uuid",
        "date",
        "time",
        "timestamp",
        "timestamptz"
      })
  void randomValuesEqualPostgresOwnReadingOfTheirText(String type) throws Exception {
    List<String> texts = Stream.generate(() -> randomText(type)).limit(500).toList();
    List<String> strings = texts.stream().map(text -> new TextNode(text).toString()).toList();

    assertThat(differences(type, strings, texts)).isEmpty();
    assertThat(
            differences(
                type + "[]",
                strings.stream().map(json -> "[" + json + "]").toList(),
                texts.stream()
                    .map(text -> "{\"" + text.replaceAll("[\\\\\"]", "\\\\$0") + "\"}")
                    .toList()))
        .isEmpty();
  }

  private String randomText(String type) {
    String sign = random.nextBoolean() ? "-" : "";
    return switch (type) {
      case "int2" -> Long.toString(random.nextLong() >> random.nextInt(48, 64));
      case "int4" -> Long.toString(random.nextLong() >> random.nextInt(32, 64));
      case "int8" -> Long.toString(random.nextLong() >> random.nextInt(64));
      case "float4" -> sign + digits(1) + "." + digits(12) + "e" + random.nextInt(-25, 37);
      case "float8" -> sign + digits(1) + "." + digits(25) + "e" + random.nextInt(-290, 307);
      case "numeric" -> sign + digits(30) + "." + digits(30) + "E" + random.nextInt(-40, 40);
      case "numeric(38,10)" -> sign + digits(28) + (random.nextBoolean() ? "." + digits(10) : "");
      case "uuid" -> new UUID(random.nextLong(), random.nextLong()).toString();
      case "date" -> date(1);
      case "time" -> clock();
      case "timestamp" -> date(1) + (random.nextBoolean() ? "T" : " ") + clock();
      case "timestamptz" ->
          date(1980) + "T" + clock() + List.of("", "Z", "-03", "+0530").get(random.nextInt(4));
      default ->
          random
              .ints(random.nextInt(12), 1, random.nextBoolean() ? 128 : 0x20000)
              .filter(point -> Character.getType(point) != Character.SURROGATE)
              .mapToObj(Character::toString)
              .collect(Collectors.joining());
    };
  }

  /** Rich in zeros, where the groups of a numeric go wrong. */
  private String digits(int most) {
    return random
        .ints(random.nextInt(1, most + 1), -9, 10)
        .mapToObj(digit -> Integer.toString(Math.max(0, digit)))
        .collect(Collectors.joining());
  }

  private String date(int firstYear) {
    return LocalDate.ofYearDay(random.nextInt(firstYear, 2040), random.nextInt(1, 366)).toString();
  }

  private String clock() {
    return LocalTime.ofNanoOfDay(random.nextLong(86_400_000_000L) * 1000).toString();
  }

  private static List<String> differences(String type, List<String> jsons, List<String> meant)
      throws Exception {
    TableBinding binding =
        TestColumns.binding(ColumnNameRules.AS_IS, "id int4 key", "v " + type, "meant text");
    TableEncoder encoder = new TableEncoder(binding, ZoneId.of(ZONE));
    ByteArrayOutputStream copy = new ByteArrayOutputStream();
    copy.write(COPY_HEADER);
    for (int row = 0; row < jsons.size(); row++) {
      String json =
          "{\"id\":%d,\"v\":%s,\"meant\":%s}"
              .formatted(row, jsons.get(row), new TextNode(meant.get(row)));
      copy.write(TestColumns.encode(encoder, json).tuple());
    }
    copy.write(new byte[] {-1, -1});
    boolean literal = TestColumns.type(type).wireType() == WireType.LITERAL;
    execute(
        "drop table if exists t; create temp table t (id int, v %s, meant text)"
            .formatted(literal ? "text" : type));
    long copied =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn(
                "copy t from stdin (format binary)", new ByteArrayInputStream(copy.toByteArray()));
    assertThat(copied).isEqualTo(jsons.size());

    List<String> differences = new ArrayList<>();
    String query =
        "select meant || ' became ' || v from t where v::%1$s::text is distinct from meant::%1$s::text";
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query.formatted(type))) {
      while (rows.next()) {
        differences.add(rows.getString(1));
      }
    }
    return differences;
  }

  private static void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
