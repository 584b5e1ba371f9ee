package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.assertBecomesADeadLetter;
import static espelho.source.kafka.format.DebeziumFixtures.assertRefused;
import static espelho.source.kafka.format.DebeziumFixtures.assertStops;
import static espelho.source.kafka.format.DebeziumFixtures.effect;
import static espelho.source.kafka.format.DebeziumFixtures.effects;
import static espelho.source.kafka.format.DebeziumFixtures.table;
import static espelho.source.kafka.format.TestFormats.json;
import static espelho.source.kafka.format.TestFormats.message;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Op;
import espelho.model.TableBinding;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds the example as its pipeline file says to, and runs it. */
class PluginFormatTest {
  private static final TableBinding ORDERS = table("vendas.orders", "id int4", "total numeric");
  private static final TableBinding LINES =
      table("vendas.order_lines", "line int4", "order_id int4");

  @TempDir static Path folder;

  @BeforeAll
  static void buildTheExample() {
    String classes = folder.resolve("classes").toString();
    run(
        "javac",
        "-proc:none",
        "-cp",
        System.getProperty("java.class.path"),
        "-d",
        classes,
        "examples/transform/OrdersWithLines.java");
    run(
        "jar",
        "cf",
        folder.resolve("example.jar").toString(),
        "-C",
        classes,
        ".",
        "-C",
        "examples/transform",
        "META-INF");
  }

  @Test
  void oneMessageMayChangeSeveralTables() {
    assertThat(
            effects(
                example(),
                message(
                    null, "{'id':7,'total':24.90,'lines':[{'line':1},{'line':2,'removed':true}]}")))
        .containsExactly(
            effect(Op.UPDATE, ORDERS, json("{'id':7,'total':24.90}")),
            effect(Op.UPDATE, LINES, json("{'line':1,'order_id':7}")),
            effect(Op.DELETE, LINES, json("{'line':2}")));
  }

  @Test
  void onlyADeliberateRefusalIsQuoted() {
    assertRefused(
        example(), message(null, "{'id':'secret'}"), "orders-with-lines", "it is not an order");
    assertRefused(example(), message(null, "secret"), "JsonParseException");
  }

  @Test
  void onlyADeliberateRefusalBecomesADeadLetter() {
    assertBecomesADeadLetter(example(), message(null, "{'id':'secret'}"), "it is not an order");
    assertStops(example(), message(null, "secret"), "JsonParseException");
  }

  @Test
  void theCheckFindsAWrongJarNameOrOption() {
    TestFormats formats = new TestFormats(folder);
    assertThat(formats.problems(settings("orders-with-lines", "absent.jar", "")))
        .contains("absent.jar cannot be read");
    assertThat(formats.problems(settings("orders", "example.jar", "")))
        .contains("one of orders-with-lines");
    assertThat(formats.problems(settings("orders-with-lines", "example.jar", "color: red")))
        .contains("its only option is schema");
    assertThat(formats.problems("format: custom, transform: {plugin: orders-with-lines}"))
        .contains("META-INF/services");
  }

  private static MessageFormat example() {
    return new TestFormats(folder)
        .open(settings("orders-with-lines", "example.jar", "schema: vendas"), ORDERS, LINES);
  }

  private static String settings(String name, String jar, String options) {
    return "format: custom, transform: {plugin: %s, jar: '%s', options: {%s}}"
        .formatted(name, folder.resolve(jar), options);
  }

  private static void run(String tool, String... arguments) {
    assertThat(ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, arguments))
        .isZero();
  }
}
