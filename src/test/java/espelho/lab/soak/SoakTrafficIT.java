package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the soak expects of the target must be what it has written to the stand-in. */
class SoakTrafficIT {
  private final BankWorkload bank = new BankWorkload(3_000, 1);
  private final SideWorkload side = new SideWorkload(bank, 1);
  private final SqlServerSoakSource source = new SqlServerSoakSource(bank, side, true);
  private final SoakTraffic traffic = new SoakTraffic(bank, side, source, Optional.empty());

  @AfterEach
  void close() {
    source.close();
  }

  @Test
  void theTrafficUsesEverySchemaChange() {
    ChangingSchema schema = source.schema().orElseThrow();
    Random random = new Random(1);
    for (int round = 0; round < 10; round++) {
      assertThat(schema.isCaptureSettled(SideTable.STOCK)).isEqualTo(round == 0);
      for (SoakTable table : SoakTable.all()) {
        schema.widenColumn(table, random);
        schema.makeNullable(table, random);
        schema.addColumn(table, random);
      }
      IntStream.range(0, 50).forEach(any -> traffic.commitNext());
    }

    for (SoakTable table : SoakTable.all()) {
      List<Map<String, Object>> rows = traffic.expectedRows(table);
      assertThat(rows).extracting(row -> row.get("memo")).containsNull();
      assertThat(rows)
          .extracting(row -> String.valueOf(row.get("added2")))
          .containsAnyOf("dflt", "7", "7.00")
          .anyMatch(value -> value.matches("[\\d.]{5,}|\\d{4}"));
    }
    assertThat(traffic.expectedRows(SideTable.STOCK))
        .anyMatch(
            row ->
                row.get("amount") instanceof Number amount && amount.longValue() > Short.MAX_VALUE);
  }
}
