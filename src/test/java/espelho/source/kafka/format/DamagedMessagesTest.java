package espelho.source.kafka.format;

import static espelho.source.kafka.format.TestFormats.json;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.TestMessage;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Any other failure than a refusal would have Flink restart the job for ever. */
class DamagedMessagesTest {
  private static final TableBinding TABLE =
      DebeziumFixtures.table(
          "dbo.item", "id int4", "n numeric", "t timestamp", "d _date", "b bit", "s text");
  private static final String ROW =
      "{'ID':1,'N':{'scale':2,'value':'YZ4='},'T':1529476623000,'D':[1,'2017-09-15Z'],'B':'BQE=','S':'secret'}";
  private static final String ENVELOPE =
      "{'op':'u','source':{'schema':'dbo','table':'item','ts_ms':5},'before':{'ID':2},'after':"
          + ROW
          + "}";
  private static final String SCHEMA =
      "{'fields':[{'field':'after','fields':[{'field':'T','name':'io.debezium.time.Timestamp'}]}]}";
  private static final List<String> DEBRIS =
      List.of(
          "",
          "'",
          "\\",
          "{",
          "}",
          "[",
          "]",
          ",",
          ":",
          "-",
          "null",
          "9".repeat(20),
          "\\ud800",
          "\0",
          "é",
          "{}",
          "[]",
          "NaN",
          "e9");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "format: flat",
        "format: debezium, debezium: {time_precision_mode: connect}",
        "format: custom, transform: {op: {field: /op}, schema: {constant: dbo}, table: {field: /source/table}, row: {field: /before}, key: {key_field: /ID}}"
      })
  void aDamagedMessageIsReadOrRefusedWithoutItsValues(String settings) {
    MessageFormat format = new TestFormats(folder).open(settings, TABLE);
    List<String> values =
        List.of("{'S':'secret'}", ENVELOPE, "{'schema':" + SCHEMA + ",'payload':" + ENVELOPE + "}");
    Random random = new Random(1);
    int read = 0;
    for (int round = 0; round < 5000; round++) {
      String key = random.nextInt(4) == 0 ? damaged("{'ID':2}", random) : json("{'ID':2}");
      String value = damaged(values.get(round % values.size()), random);
      try {
        read +=
            DebeziumFixtures.read(
                    format,
                    TestMessage.raw(
                        Map.of("op", "u", "schema", "dbo", "table", "item"), key, value))
                .size();
      } catch (EspelhoException refusal) {
        assertThat(refusal.kind()).isEqualTo(EspelhoException.Kind.BAD_RECORD);
        assertThat(refusal)
            .hasMessageContaining("offset 17")
            .hasMessageNotContaining("secret")
            .hasNoCause();
      }
    }
    assertThat(read).isGreaterThan(100);
  }

  private static String damaged(String text, Random random) {
    int from = random.nextInt(text.length());
    int to = Math.min(text.length(), from + random.nextInt(3));
    return json(
        text.substring(0, from) + DEBRIS.get(random.nextInt(DEBRIS.size())) + text.substring(to));
  }
}
