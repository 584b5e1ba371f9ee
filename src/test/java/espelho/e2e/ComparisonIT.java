package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.pipeline.RowComparison;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The demo's verdict, and many tests', rest on this being able to say no. */
class ComparisonIT {

  @Test
  void everyKindOfDifferenceIsFoundAndNoLikenessIsTakenForOne() {
    TestDatabase target =
        PostgresServer.shared()
            .createDatabase(
                """
                create table t (row_id int, v text, n numeric(9, 3), only_here int default 1);
                insert into t values (1, 'a', 1.5), (2, 'null', 0), (3, 'b ', 0), (4, 'c', 0.001),
                  (5, 'd', 0), (5, 'd', 0), (6, 'extra', 0);
                """);
    List<Map<String, Object>> source =
        List.of(
            row(1, "a", "1.50"),
            row(2, null, "0"),
            row(3, "b", "0"),
            row(4, "c", "0"),
            row(5, "d", "0"),
            row(7, "missing", "0"));

    RowComparison found = RowComparison.of(source, target, "t");

    assertThat(found.missing()).map(row -> row.charAt(1)).containsExactly('2', '3', '4', '7');
    assertThat(found.extra())
        .map(row -> row.charAt(1))
        .containsExactlyInAnyOrder('2', '3', '4', '5', '6');
    assertThat(RowComparison.of(List.of(), target, "t").differingRows()).isEqualTo(7);
  }

  private static Map<String, Object> row(int id, String text, String number) {
    Map<String, Object> row = new LinkedHashMap<>();
    row.put("RowId", id);
    row.put("V", text);
    row.put("N", new BigDecimal(number));
    return row;
  }
}
