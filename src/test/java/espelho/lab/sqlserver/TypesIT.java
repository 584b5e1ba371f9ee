package espelho.lab.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import espelho.lab.sqlserver.engine.OpenTransaction;
import espelho.lab.sqlserver.engine.SqlVariant;
import espelho.lab.sqlserver.engine.Table;
import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class TypesIT extends DriverFixture {
  static Stream<Arguments> extremes() {
    byte[] bytes = {0, -1, 7};
    return Stream.of(
        values("bit", true, false),
        values("tinyint", (short) 0, (short) 255),
        values("smallint", Short.MIN_VALUE, Short.MAX_VALUE),
        values("int", Integer.MIN_VALUE, Integer.MAX_VALUE),
        values("bigint", Long.MIN_VALUE, Long.MAX_VALUE),
        values(
            "decimal(38,10)",
            new BigDecimal("-" + "9".repeat(28) + ".9999999999"),
            new BigDecimal("0.0000000001")),
        values("numeric(9,2)", new BigDecimal("9999999.99"), new BigDecimal("0.00")),
        values(
            "money", BigDecimal.valueOf(Long.MIN_VALUE, 4), BigDecimal.valueOf(Long.MAX_VALUE, 4)),
        values(
            "smallmoney",
            BigDecimal.valueOf(Integer.MIN_VALUE, 4),
            BigDecimal.valueOf(Integer.MAX_VALUE, 4)),
        values("real", -Float.MAX_VALUE, 0.1f),
        values("float", Double.MAX_VALUE, 0.1),
        values(
            "date", LocalDate.of(1, 1, 1), LocalDate.of(1582, 10, 10), LocalDate.of(9999, 12, 31)),
        values("time(7)", LocalTime.MIDNIGHT, LocalTime.parse("23:59:59.9999999")),
        values("time(0)", LocalTime.parse("23:59:59")),
        values(
            "smalldatetime",
            LocalDateTime.parse("1900-01-01T00:00"),
            LocalDateTime.parse("2079-06-06T23:59")),
        values(
            "datetime",
            LocalDateTime.parse("1753-01-01T00:00:00.003"),
            LocalDateTime.parse("9999-12-31T23:59:59.997")),
        values(
            "datetime2",
            LocalDateTime.parse("0001-01-01T00:00"),
            LocalDateTime.parse("9999-12-31T23:59:59.9999999")),
        values("datetime2(3)", LocalDateTime.parse("2018-11-04T00:30:00.001")),
        values(
            "datetimeoffset",
            OffsetDateTime.parse("0001-01-01T00:00-14:00"),
            OffsetDateTime.parse("1969-12-31T23:59:59.5-03:30"),
            OffsetDateTime.parse("9999-12-31T23:59:59.9999999+14:00")),
        values("char(4)", "aç  "),
        values("varchar(8000)", "", "€".repeat(8000)),
        values("varchar(max)", "", "é".repeat(70_000)),
        values("text", "", "ação"),
        values("nchar(2)", "日 "),
        values("nvarchar(10)", "", "😀\0"),
        values("nvarchar(max)", "日本".repeat(70_000)),
        values("ntext", "😀"),
        values("xml", "<a>日本</a>"),
        values("binary(3)", bytes),
        values("varbinary(9)", new byte[0], bytes),
        values("varbinary(max)", new byte[0], new byte[70_000]),
        values("image", bytes),
        values("hierarchyid", new byte[0], new byte[] {0x58}),
        values("geometry", bytes),
        values("geography", bytes),
        values("uniqueidentifier", UUID.fromString("01234567-89ab-cdef-8123-456789abcdef")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("extremes")
  void valuesArriveExactly(String type, List<Object> values) throws SQLException {
    Table table = db.table("dbo", "t").column("v", type).create();
    values.forEach(table::insert);
    table.insert((Object) null);
    ResultSet rows = connection.createStatement().executeQuery("SELECT v FROM t");
    assertThat(rows.getMetaData().getColumnTypeName(1)).isEqualTo(type.replaceFirst("\\(.*", ""));
    for (Object value : values) {
      rows.next();
      // The driver decodes spatial values unless it is asked for bytes by name.
      assertThat(value instanceof byte[] ? rows.getBytes(1) : rows.getObject(1, value.getClass()))
          .isEqualTo(value);
    }
    rows.next();
    assertThat(rows.getObject(1)).isNull();
    assertThat(table.rows().get(0).get("v")).isEqualTo(values.get(0));
  }

  @Test
  void parametersArriveExactly() throws SQLException {
    for (Object value :
        List.of(
            true,
            (short) -7,
            Integer.MIN_VALUE,
            Long.MAX_VALUE,
            0.1f,
            0.1,
            new BigDecimal("-12345678901234567890.123"),
            "日本",
            "x".repeat(9000),
            new byte[] {0, -1},
            new byte[9000],
            UUID.fromString("01234567-89ab-cdef-8123-456789abcdef"),
            LocalDate.of(2024, 2, 29),
            LocalTime.of(23, 59, 59),
            LocalDateTime.parse("9999-12-31T23:59:59.9999999"),
            OffsetDateTime.parse("2020-01-01T01:00:00.1234567+05:30"))) {
      PreparedStatement statement = connection.prepareStatement("SELECT ?");
      statement.setObject(1, value);
      ResultSet rows = statement.executeQuery();
      rows.next();
      assertThat(rows.getObject(1, value.getClass())).isEqualTo(value);
    }
    assertThat(query("SELECT ?", (Object) null)).containsExactly("null");
  }

  @Test
  void aVariantKeepsItsBaseType() throws SQLException {
    Table table = db.table("dbo", "t").column("v", "sql_variant").create();
    Stream.of(
            SqlVariant.of("int", 5),
            SqlVariant.of("decimal(20,2)", "-1.50"),
            SqlVariant.of("nvarchar(5)", "日本"),
            SqlVariant.of("varchar(5)", "ç"),
            SqlVariant.of("date", "2024-02-29"),
            SqlVariant.of("bit", 1),
            SqlVariant.of("bigint", Long.MIN_VALUE),
            null)
        .forEach(table::insert);
    assertThat(query("SELECT SQL_VARIANT_PROPERTY(v, 'BaseType'), v FROM t"))
        .containsExactly(
            "int|5",
            "decimal|-1.50",
            "nvarchar|日本",
            "varchar|ç",
            "date|2024-02-29",
            "bit|1",
            "bigint|" + Long.MIN_VALUE,
            "null|null");
  }

  @Test
  void anOpenTransactionHoldsTheActiveRowVersionDown() throws SQLException {
    Table table =
        db.table("dbo", "t")
            .column("id", "int")
            .column("v", "rowversion")
            .primaryKey("id")
            .create();
    OpenTransaction late = db.begin();
    table.insert(2);
    String committed = "SELECT id FROM t WHERE v < MIN_ACTIVE_ROWVERSION() ORDER BY v";
    assertThat(query(committed)).isEmpty();
    late.commit(tx -> tx.insert(table, 1));
    assertThat(query(committed)).containsExactly("1", "2");
    table.update(List.of(1), Map.of());
    assertThat(query(committed)).containsExactly("2", "1");
  }

  @Test
  void guidsSortByTheirLastGroupFirst() throws SQLException {
    List<String> ascending =
        List.of(
            "FF000000-0000-0000-0000-000000000000",
            "00000001-0000-0000-0000-000000000000",
            "00000000-0100-0000-0000-000000000000",
            "00000000-0000-0001-0000-000000000000",
            "00000000-0000-0000-00FF-000000000000",
            "00000000-0000-0000-0100-000000000000",
            "00000000-0000-0000-0000-0000000000FF",
            "00000000-0000-0000-0000-800000000000");
    Table table = db.table("dbo", "t").column("id", "uniqueidentifier").primaryKey("id").create();
    ascending.stream().sorted().forEach(table::insert);
    assertThat(query("SELECT id FROM t ORDER BY id")).isEqualTo(ascending);
    assertThat(query("SELECT id FROM t WHERE id > ?", ascending.get(5)))
        .isEqualTo(ascending.subList(6, 8));
  }

  @Test
  void textIgnoresCaseAndTrailingBlanksButNotAccents() throws SQLException {
    Table table = db.table("dbo", "t").column("id", "varchar(9)").primaryKey("id").create();
    Stream.of("Z", "b", "á", "a", "_", "9", "ab").forEach(table::insert);
    assertThat(query("SELECT id FROM t ORDER BY id"))
        .containsExactly("_", "9", "a", "á", "ab", "b", "Z");
    assertThat(query("SELECT id FROM t WHERE id = ?", "A  ")).containsExactly("a");
    assertThatThrownBy(() -> table.insert("B ")).hasMessageContaining("duplicate key");
  }

  @Test
  void aDatetimeIsRoundedToTicksAndDiffersFromItsOwnTextAsDatetime2() throws SQLException {
    db.table("dbo", "t")
        .column("at", "datetime")
        .primaryKey("at")
        .create()
        .insert("2020-01-01 00:00:00.004");
    assertThat(query("SELECT at FROM t WHERE at > CAST('2020-01-01 00:00:00.003' AS datetime2)"))
        .containsExactly("2020-01-01 00:00:00.003");
    assertThat(query("SELECT at FROM t WHERE at > '2020-01-01 00:00:00.003'")).isEmpty();
    assertFails(241, () -> query("SELECT CAST('2020-01-01 00:00:00.0030' AS datetime)"));
  }

  private static Arguments values(String type, Object... values) {
    return arguments(type, List.of(values));
  }
}
