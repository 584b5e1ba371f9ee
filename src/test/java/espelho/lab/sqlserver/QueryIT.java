package espelho.lab.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.lab.sqlserver.engine.Table;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QueryIT extends DriverFixture {
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '"',
      textBlock =
          """
      SELECT TOP (2) id FROM [my-shop].dbo.[t] WITH (NOLOCK) ORDER BY id DESC => 6,5
      SELECT id FROM t WHERE id BETWEEN 2 AND 5 AND NOT (n = 0 OR id IN (4)) => 2,5
      SELECT id FROM t WHERE n <> 1 AND id > 4 => 5
      SELECT id FROM t WHERE NOT n = 1 AND id > 4 OR n IS NULL => 5,6
      SELECT COUNT(*) FROM t WHERE id NOT IN (SELECT n FROM t) => 0
      SELECT MIN(id), MAX(id), COUNT(n), COUNT_BIG(*), SUM(n), COUNT(DISTINCT n) FROM t => 1|6|5|6|6|3
      SELECT MIN(id), MAX(id) FROM t WHERE id > 9 => null|null
      SELECT n, COUNT(*) AS c FROM t GROUP BY n HAVING COUNT(*) > 1 ORDER BY n DESC => 2|2,1|2
      SELECT a.id, b.id FROM t a LEFT JOIN t b ON b.id = a.n WHERE a.id IN (3, 4) => 3|null,4|1
      SELECT a.id FROM t a JOIN t b ON b.n = a.id AND b.id > 4 => 2
      SELECT id, (SELECT COUNT(*) FROM t b WHERE b.n = a.id) FROM t a WHERE id > 1 AND id < 4 => 2|2,3|0
      SELECT id FROM t a WHERE NOT EXISTS (SELECT 1 FROM t WHERE id = a.id + 1) => 6
      SELECT x.id FROM (VALUES (2), (9)) v(k) OUTER APPLY (SELECT TOP 1 id FROM t WHERE id > k ORDER BY id) x => 3,null
      SELECT MAX(id) FROM (SELECT TOP (1 + 1) id FROM t WHERE id >= 3 ORDER BY id) AS T => 4
      SELECT id FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY id) AS r FROM t WHERE id > 1) x WHERE r % 2 = 0 => 3,5
      WITH x AS (SELECT ROW_NUMBER() OVER (PARTITION BY n ORDER BY id DESC) r, t.* FROM t) SELECT id FROM x WHERE r = 2 => 1,2
      SELECT TOP 2 -id AS id FROM t ORDER BY id => -6,-5
      SELECT 2 UNION ALL SELECT 1 UNION ALL SELECT 2 ORDER BY 1 => 1,2,2
      SELECT n FROM t WHERE n > 0 UNION SELECT 2 => 1,2
      SELECT CASE n WHEN 1 THEN 'one' END, ISNULL(n, 9) FROM t WHERE id IN (1, 6) => one|1,null|9
      SELECT CONVERT(varchar(9), 0x0A, 1), CAST(7 / 2 AS decimal(3,1)), CAST('abc' AS char(2)) => 0x0A|3.0|ab
      SELECT CAST('TRUE' AS bit), CAST('false' AS bit), CAST(7 AS bit) => 1|0|1
      SELECT name FROM sys.tables WHERE name LIKE '[s-u]%' AND object_id = OBJECT_ID('[dbo].[t]') => t
      """)
  void selectFollowsTransactSql(String sql, String expected) throws SQLException {
    numbers(5).insert(6, null);
    assertThat(String.join(",", query(sql))).isEqualTo(expected);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '"',
      textBlock =
          """
      SELECT * FROM absent => 208
      SELECT absent FROM t => 207
      SELECT id FROM t a, t b => 209
      SELECT id, MAX(n) FROM t => 8120
      SELECT MAX(CAST(n AS bit)) FROM t => 8117
      SELECT * FROM (SELECT id FROM t ORDER BY id) x => 1033
      SELECT * FROM (SELECT MAX(id) FROM t) x => 8155
      SELECT (SELECT id FROM t) => 512
      SELECT id FROM t WHERE n => 4145
      SELECT (id > 1) FROM t => 102
      SELECT CAST(5000000000 AS int) => 8115
      """)
  void whatSqlServerRefusesIsRefused(String sql, int error) {
    numbers(2);
    assertFails(error, () -> query(sql));
  }

  @Test
  void seekingByKeyFindsTheSameRowsAsScanningAHeap() throws SQLException {
    Table keyed =
        db.table("dbo", "keyed")
            .column("a", "smallint")
            .column("b", "int")
            .primaryKey("a", "b")
            .create();
    Table heap = db.table("dbo", "heap").column("a", "smallint").column("b", "int").create();
    IntStream.range(-30, 30)
        .forEach(i -> Stream.of(keyed, heap).forEach(table -> table.insert(i / 3, i)));
    Random random = new Random(1);
    Supplier<String> comparison =
        () -> {
          String operator = List.of("=", "<", "<=", ">", ">=", "<>").get(random.nextInt(6));
          String bound =
              random.nextInt(12) == 0
                  ? "99999"
                  : (random.nextInt(24) - 12) + (random.nextBoolean() ? ".5" : "");
          return random.nextBoolean()
              ? (random.nextInt(4) == 0 ? "b " : "a ") + operator + bound
              : bound + operator + " a";
        };
    for (int i = 0; i < 200; i++) {
      String rest =
          " WHERE %s AND (%s OR %s) ORDER BY a DESC, b DESC"
              .formatted(comparison.get(), comparison.get(), comparison.get());
      assertThat(query("SELECT * FROM keyed" + rest))
          .as(rest)
          .isEqualTo(query("SELECT * FROM heap" + rest));
    }
  }

  @Test
  void aKeyRangeNeverTouchesRowsOutsideIt() throws SQLException {
    numbers(3000);
    String failsAtBothEnds = "1 / (id - 1) + 1 / (id - 3000) < 9";
    assertFails(8134, () -> query("SELECT id FROM t WHERE " + failsAtBothEnds));
    assertThat(
            query(
                "SELECT id FROM t WHERE " + failsAtBothEnds + " AND id >= ? AND id <= ?", 2, 2001))
        .hasSize(2000);
    assertThat(
            query(
                "SELECT TOP (2) id FROM t WHERE " + failsAtBothEnds + " AND id > ? ORDER BY id", 2))
        .containsExactly("3", "4");
  }

  @Test
  void theCatalogDescribesAwkwardTables() throws SQLException {
    db.table("sales", "Order Details$")
        .column("line", "int identity")
        .column("order no", "nvarchar(20)")
        .column("gone", "bit")
        .column("price", "decimal(10,2) default 0")
        .primaryKey("order no", "line")
        .create()
        .dropColumn("gone");
    assertThat(
            query(
                """
        SELECT c.column_id, c.name, TYPE_NAME(c.user_type_id), c.max_length, c.is_nullable, k.key_ordinal, OBJECT_DEFINITION(c.default_object_id)
        FROM sys.columns c JOIN sys.tables t ON t.object_id = c.object_id JOIN sys.schemas s ON s.schema_id = t.schema_id
        LEFT JOIN sys.index_columns k ON k.object_id = c.object_id AND k.column_id = c.column_id
        WHERE s.name = ? AND t.name = ? ORDER BY c.column_id""",
                "SALES",
                "order details$"))
        .containsExactly(
            "1|line|int|4|0|2|null",
            "2|order no|nvarchar|40|0|1|null",
            "4|price|decimal|9|1|null|((0))");
    assertThat(text(connection.getMetaData().getPrimaryKeys("my-shop", "sales", "Order Details$")))
        .hasSize(2)
        .first()
        .asString()
        .contains("order no|1");
  }

  @Test
  void aFailedTransactionLeavesNothingBehind() {
    Table table = numbers(2);
    List<Map<String, Object>> before = table.rows();
    assertThatThrownBy(
            () ->
                db.transaction(
                    tx -> {
                      tx.insert(table, 3, 0);
                      tx.delete(table, 1);
                      tx.update(table, List.of(2), Map.of("id", 3));
                    }))
        .hasMessageContaining("duplicate key");
    assertThat(table.rows()).isEqualTo(before);
  }
}
