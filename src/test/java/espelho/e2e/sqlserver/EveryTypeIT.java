package espelho.e2e.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import espelho.e2e.RunningCommand;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Every SQL Server type at an awkward value, through the built jar, as PostgreSQL prints it. */
class EveryTypeIT extends ScenarioFixture {

  /** Samoa skipped 30 December 2011, and Turkish has a dotless i. */
  private static final String AWKWARD_JVM =
      "-Duser.timezone=Pacific/Apia -Duser.language=tr -Duser.country=TR";

  private record Case(String sourceType, Object value, String targetType, String expected) {
    Case(String sourceType, String value, String targetType) {
      this(sourceType, value, targetType, value);
    }
  }

  private static final List<Case> CASES =
      List.of(
          new Case("bit", 1, "boolean", "true"),
          new Case("tinyint", "255", "smallint"),
          new Case("smallint", "-32768", "smallint"),
          new Case("int", "2147483647", "integer"),
          new Case("bigint", "-9223372036854775808", "bigint"),
          new Case("decimal(38,10)", "-" + "9".repeat(28) + "." + "9".repeat(10), "numeric(38,10)"),
          new Case("numeric(38,38)", "0." + "0".repeat(37) + "1", "numeric"),
          new Case("money", "922337203685477.5807", "numeric(19,4)"),
          new Case("smallmoney", "-214748.3648", "numeric(10,4)"),
          new Case("real", "0.1", "real"),
          new Case("float", "0.30000000000000004", "double precision"),
          new Case("date", "0001-01-01", "date"),
          new Case("date", "1582-10-10", "date"),
          new Case("date", "2011-12-30", "date"),
          new Case("time(7)", "23:59:59.9999999", "time", "23:59:59.999999"),
          new Case("smalldatetime", "2079-06-06T23:59:00", "timestamp", "2079-06-06 23:59:00"),
          new Case("datetime", "1753-01-01T00:00:00.003", "timestamp", "1753-01-01 00:00:00.003"),
          new Case("datetime", "2011-12-30T12:00:00", "timestamp", "2011-12-30 12:00:00"),
          new Case("datetime", "2026-07-01T09:00:00", "timestamptz", "2026-07-01 12:00:00+00"),
          new Case("datetime2(7)", "0001-01-01T00:00:00", "timestamp", "0001-01-01 00:00:00"),
          new Case(
              "datetime2(7)",
              "9999-12-31T23:59:59.9999999",
              "timestamp",
              "9999-12-31 23:59:59.999999"),
          new Case(
              "datetimeoffset(7)",
              "1969-12-31T23:59:58.5+05:45",
              "timestamptz",
              "1969-12-31 18:14:58.5+00"),
          new Case(
              "datetimeoffset(0)", "0001-01-01T00:00:00-14:00", "timestamp", "0001-01-01 14:00:00"),
          new Case(
              "uniqueidentifier",
              "0E984725-C51C-4BF4-9960-E1C80E27ABA0",
              "uuid",
              "0e984725-c51c-4bf4-9960-e1c80e27aba0"),
          new Case("char(4)", "€ã", "text", "€ã  "),
          new Case("nchar(2)", "東京", "char(2)"),
          new Case("varchar(20)", "d'água\t\\N\n", "varchar(20)"),
          new Case("nvarchar(20)", "İı 🪞", "varchar(20)"),
          new Case("varchar(max)", "", "text"),
          // Under the 64 KiB that a server's default "max text repl size" lets capture take.
          new Case("nvarchar(max)", "maçã".repeat(6_000), "text"),
          new Case("text", "pão", "text"),
          new Case("ntext", "хлеб", "text"),
          new Case("xml", "<nota n=\"1\">ç</nota>", "xml"),
          new Case("binary(3)", hex("01"), "bytea", "\\x010000"),
          new Case("varbinary(max)", hex("00ff"), "bytea", "\\x00ff"),
          new Case("image", hex("5c00"), "bytea", "\\x5c00"),
          new Case("hierarchyid", hex("5ac0"), "text", "/1/1/"),
          new Case(
              "geometry",
              hex("00000000010c00000000000008400000000000001040"),
              "text",
              "POINT(3 4)"),
          new Case(
              "geography",
              hex("e6100000010c00000000000020c000000000008041c0"),
              "text",
              "POINT(-35 -8)"),
          new Case(
              "sql_variant",
              new DmlStatement.VariantValue("decimal(9,3)", "1.250"),
              "text",
              "1.250"),
          new Case(
              "sql_variant",
              new DmlStatement.VariantValue("date", "1582-10-10"),
              "text",
              "1582-10-10"));

  @Test
  void loadAndStreamGiveTheSameExactValuesWhateverTheJvmsZoneAndLanguage() throws IOException {
    List<String> columns = new ArrayList<>(List.of("ID: int"));
    StringBuilder target = new StringBuilder("id int primary key, version bytea");
    for (int i = 0; i < CASES.size(); i++) {
      columns.add("ITEM" + i + ": " + CASES.get(i).sourceType());
      target.append(", item").append(i).append(' ').append(CASES.get(i).targetType());
    }
    columns.add("VERSION: rowversion");
    TestTableDefinition types =
        mirror(
            TestTableDefinition.of("dbo.TYPES", "ID", columns.toArray(String[]::new)),
            "types",
            target.toString());
    pipeline.set("source_time_zone", "America/Recife");
    commit(types.insert(fullRow(1)), types.insert(-1), types.insert(fullRow(3)));

    try (RunningCommand run = RunningCommand.startJar(AWKWARD_JVM, "run", pipeline.write())) {
      run.awaitOutput("dbo.TYPES: streaming");
      commit(types.insert(fullRow(2)), types.insert(-2), types.set("ITEM0", 1, 3));
      run.awaitThat(() -> assertThat(replica.rows("select 1 from types")).hasSize(5));
      run.stop().assertDone();
    }

    assertSoftly(
        softly -> {
          for (int i = 0; i < CASES.size(); i++) {
            String expected = CASES.get(i).expected();
            softly
                .assertThat(replica.rows("select item" + i + "::text from types order by id"))
                .as(
                    "%s, streamed and loaded as NULL, then loaded, streamed and updated",
                    CASES.get(i).sourceType())
                .containsExactly("NULL", "NULL", expected, expected, expected);
          }
        });
    assertThat(replica.rows("select count(distinct version) from types where length(version) = 8"))
        .containsExactly("5");
  }

  private static Object[] fullRow(int id) {
    return Stream.<Object>concat(Stream.of(id), CASES.stream().map(Case::value)).toArray();
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }
}
