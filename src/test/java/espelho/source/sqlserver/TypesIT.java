package espelho.source.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import espelho.lab.sqlserver.engine.SqlVariant;
import espelho.lab.sqlserver.engine.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * The type contract, in load and stream, through the real driver and the stand-in's wire format.
 */
class TypesIT extends SourceFixture {

  private record Case(String type, Object stored, String text) {}

  private static final List<Case> CASES =
      List.of(
          new Case("bit", true, "true"),
          same("tinyint", "255"),
          same("smallint", "-32768"),
          same("int", "-2147483648"),
          same("bigint", "9223372036854775807"),
          same("decimal(38,0)", "9".repeat(38)),
          same("numeric(38,37)", "-0." + "0".repeat(36) + "1"),
          same("money", "-922337203685477.5808"),
          same("smallmoney", "214748.3647"),
          new Case("real", 0.1f, "0.1"),
          new Case("float", 0.1 + 0.2, "0.30000000000000004"),
          same("date", "0001-01-01"),
          same("date", "1582-10-10"),
          same("date", "9999-12-31"),
          same("date", "2011-12-30"),
          same("time(7)", "23:59:59.9999999"),
          same("smalldatetime", "2079-06-06T23:59:00"),
          same("datetime", "1753-01-01T00:00:00.003"),
          same("datetime", "9999-12-31T23:59:59.997"),
          same("datetime", "2011-12-30T12:00:00"),
          same("datetime2(7)", "0001-01-01T00:00:00.0000001"),
          same("datetime2(7)", "1582-10-10T12:00:00"),
          same("datetime2(7)", "9999-12-31T23:59:59.9999999"),
          same("datetime2(7)", "2011-12-30T12:00:00"),
          same("datetimeoffset(7)", "0001-01-01T00:00:00Z"),
          same("datetimeoffset(7)", "1582-10-10T12:00:00-03:00"),
          same("datetimeoffset(7)", "1969-12-31T23:59:58.5+05:45"),
          same("datetimeoffset(7)", "2011-12-30T12:00:00.0000001-00:30"),
          same("datetimeoffset(7)", "9999-12-31T23:59:59.9999999+14:00"),
          new Case(
              "uniqueidentifier",
              "6F9619FF-8B86-D011-B42D-00C04FC964FF",
              "6f9619ff-8b86-d011-b42d-00c04fc964ff"),
          new Case("char(4)", "é€", "é€  "),
          same("nvarchar(9)", "日本😀"),
          same("nvarchar(max)", "ação".repeat(20_000)),
          same("varchar(max)", ""),
          same("text", "old"),
          same("ntext", "velho"),
          same("xml", "<a b=\"ç\">1</a>"),
          new Case("binary(3)", hex("01"), "AQAA"),
          new Case("varbinary(max)", hex("00FF"), "AP8="),
          new Case("image", hex("00FF"), "AP8="),
          new Case("hierarchyid", hex("5AC0"), "/1/1/"),
          new Case("hierarchyid", hex(""), "/"),
          // Points in the layout of [MS-SSCLRT]: a geography has its latitude first.
          new Case("geometry", hex("E6100000010C00000000000014400000000000002440"), "POINT(5 10)"),
          new Case("geography", hex("E6100000010C00000000000024400000000000001440"), "POINT(5 10)"),
          new Case(
              "geometry",
              hex("00000000010D000000000000144000000000000024400000000000000040"),
              "POINT(5 10 2)"),
          new Case(
              "geometry",
              hex("00000000010C9A9999999999B93F0000000065CDCDC1"),
              "POINT(0.1 -1000000000)"),
          variant("int", "5"),
          variant("bit", "1"),
          variant("decimal(20,10)", "0.0000000001"),
          variant("money", "1.2345"),
          variant("float", "0.30000000000000004"),
          variant("nvarchar(9)", "日本"),
          variant("varchar(9)", "é"),
          new Case("sql_variant", SqlVariant.of("varbinary(2)", hex("00FF")), "0x00FF"),
          variant("uniqueidentifier", "6F9619FF-8B86-D011-B42D-00C04FC964FF"),
          variant("date", "1582-10-10"),
          variant("time(7)", "23:59:59.9999999"),
          variant("smalldatetime", "2011-12-30 12:00:00.000"),
          variant("datetime", "2011-12-30 12:00:00.003"),
          variant("datetime2(7)", "0001-01-01 00:00:00.0000001"),
          variant("datetimeoffset(1)", "1582-10-10 23:59:58.5 +05:45"));

  private final TimeZone usualZone = TimeZone.getDefault();
  private final Locale usualLocale = Locale.getDefault();

  @AfterEach
  void restoreDefaults() {
    TimeZone.setDefault(usualZone);
    Locale.setDefault(usualLocale);
  }

  @Test
  void everyTypeIsExactInLoadAndStreamUnderAnAwkwardZoneAndLocale() throws Exception {
    // Samoa skipped 30 December 2011.
    TimeZone.setDefault(TimeZone.getTimeZone("Pacific/Apia"));
    Locale.setDefault(Locale.forLanguageTag("th-TH-u-ca-buddhist-nu-thai"));
    List<String> columns = new ArrayList<>(List.of("id:int"));
    Map<String, Object> values = new HashMap<>();
    for (Case each : CASES) {
      values.put("c" + (columns.size() - 1), each.stored());
      columns.add("c" + (columns.size() - 1) + ":" + each.type());
    }
    Table table = table("types", "id", columns.toArray(String[]::new));
    Consumer<Integer> insertFullAndEmpty =
        id ->
            db.transaction(
                tx -> {
                  values.put("id", id);
                  tx.insertNamed(table, values);
                  tx.insertNamed(table, Map.of("id", -id));
                });
    insertFullAndEmpty.accept(1);
    db.cdc().scan();
    start();
    catchUp();
    insertFullAndEmpty.accept(2);
    catchUp();

    assertThat(replica.rows(table)).hasSize(4);
    assertSoftly(
        softly -> {
          for (Map<String, String> row : replica.rows(table)) {
            boolean empty = row.get("id").startsWith("-");
            for (int i = 0; i < CASES.size(); i++) {
              Case each = CASES.get(i);
              softly
                  .assertThat(row.get("c" + i))
                  .as("%s in row %s", each.type(), row.get("id"))
                  .isEqualTo(empty ? null : each.text());
            }
          }
        });
  }

  @Test
  void aRowversionAndUnchangedLargeColumnsSurviveAnUpdate() throws Exception {
    Table table =
        table(
            "docs",
            "id",
            "id:int",
            "v:int",
            "body:nvarchar(max)",
            "old:text",
            "version:rowversion");
    table.insert(1, 0, "body", "old");
    load();
    db.transaction(
        tx -> {
          tx.update(table, List.of(1), Map.of("v", 1));
          tx.update(table, List.of(1), Map.of("body", "new"));
          tx.update(table, List.of(1), Map.of("id", 2));
        });
    catchUpAndCompare();
  }

  @Test
  void aValueThatCannotBeDecodedStopsTheJobAndNamesItsColumn() throws Exception {
    table("shapes", "id", "id:int", "shape:geometry").insert(1, hex("E61000000104FF"));
    start();
    assertThat(failure()).hasMessageContaining("shape (geometry) of dbo.shapes");
  }

  private static Case same(String type, String text) {
    return new Case(type, text, text);
  }

  private static Case variant(String type, String text) {
    return new Case("sql_variant", SqlVariant.of(type, text), text);
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }
}
