package espelho.encode;

import static espelho.encode.TestColumns.AT;
import static espelho.encode.TestColumns.encode;
import static espelho.encode.TestColumns.encodeOne;
import static espelho.encode.TestColumns.encoder;
import static espelho.encode.TestColumns.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.TableBinding;
import java.io.StringWriter;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableEncoderTest {
  private final TableEncoder encoder = encoder("id int4 key", "a text", "b text");

  @Test
  void fieldsInAnyOrderAndCaseGiveOneShapeAndOneTuple() {
    Change ordered = encode(encoder, "{\"id\":7,\"a\":\"x\",\"b\":null}");
    Change shuffled = encode(encoder, "\ufeff { \"B\" : null , \"A\" : \"x\" , \"Id\" : 7 }\r\n");

    assertThat(HexFormat.of().formatHex(ordered.tuple()))
        .isEqualTo("0003" + "0000000400000007" + "0000000178" + "ffffffff");
    assertThat(shuffled.tuple()).isEqualTo(ordered.tuple());
    assertThat(shuffled.shape()).isSameAs(ordered.shape());
  }

  @Test
  void anAbsentFieldIsNotWritten() {
    encode(encoder, "{\"id\":7,\"a\":\"x\",\"b\":\"y\"}");
    Change partial = encode(encoder, "{\"id\":7,\"b\":\"z\"}");

    assertThat(names(partial)).containsExactly("id", "b");
    assertThat(text(partial, 1)).isEqualTo("z");
  }

  @Test
  void aDeleteKeepsTheKeyAlone() {
    byte[] json = "{\"a\":\"x\",\"other\":{\"id\":8},\"id\":7}".getBytes(UTF_8);
    Change delete = encoder.encodeJson(Op.DELETE, json, AT, 0);

    assertThat(names(delete)).containsExactly("id");
    assertThat(delete.key()).isEqualTo(encode(encoder, "{\"id\":7,\"a\":\"x\"}").key());
    assertThat(delete.droppedFields()).isZero();
  }

  @Test
  void onlyFieldsThatTheTargetLacksCountAsDropped() {
    ColumnNameRules rules = new ColumnNameRules(true, Map.of("QTD", "quantidade"), List.of("CPF"));
    TableBinding binding =
        TestColumns.binding(
            rules, "album_id int4 key", "quantidade int4", "cpf text", "total int4 generated");
    Change change =
        encode(
            new TableEncoder(binding, ZoneOffset.UTC),
            "{\"AlbumId\":1,\"qtd\":2,\"cpf\":\"x\",\"Total\":3,\"extra\":[1,{\"qtd\":9}]}");

    assertThat(names(change)).containsExactly("album_id", "quantidade");
    assertThat(change.droppedFields()).isEqualTo(1);
  }

  @Test
  void aDroppedFieldIsLoggedOnceWithoutItsValue() {
    StringWriter log = new StringWriter();
    Appender appender = WriterAppender.newBuilder().setName("dropped").setTarget(log).build();
    Logger logger = (Logger) LogManager.getLogger(FieldColumnMapper.class);
    appender.start();
    logger.addAppender(appender);
    logger.setLevel(Level.WARN);
    try {
      encode(encoder, "{\"id\":1,\"extra\":\"secret\"}");
      encode(encoder, "{\"extra\":\"secret\",\"id\":2}");
    } finally {
      logger.removeAppender(appender);
    }

    assertThat(log.toString()).containsOnlyOnce("extra of dbo.Pedidos").doesNotContain("secret");
  }

  @Test
  void endlessFieldNamesAreStillCountedAndLeaveKnownOnesWorking() {
    for (int name = 0; name < 5000; name++) {
      String json = "{\"" + "n".repeat(300) + name + "\":1,\"id\":1}";
      assertThat(encode(encoder, json).droppedFields()).isEqualTo(1);
    }
    assertThat(names(encode(encoder, "{\"A\":1,\"id\":1}"))).containsExactly("id", "a");
  }

  @Test
  void anAmbiguousNameIsRefusedAndAnExactOneIsNot() {
    TableEncoder twins = encoder("id int4 key", "nome text", "Nome text");

    assertThat(names(encode(twins, "{\"id\":1,\"Nome\":\"x\"}"))).containsExactly("id", "Nome");
    assertThatThrownBy(() -> encode(twins, "{\"id\":1,\"NOME\":\"x\"}"))
        .hasMessageContaining("could mean any of the columns [nome, Nome]");
  }

  @Test
  void twoLongNamesForOneColumnAreRefusedEvenInSeparateRows() {
    String cut = "n".repeat(63);
    TableBinding binding = TestColumns.binding(ColumnNameRules.AS_IS, "id int4 key", cut + " text");
    TableEncoder claims = new TableEncoder(binding, ZoneOffset.UTC);
    for (String field : List.of(cut + "_tax", cut + "_TAX")) {
      assertThat(names(encode(claims, "{\"id\":1,\"" + field + "\":1}"))).contains(cut);
    }

    assertThatThrownBy(
            () -> encode(claims, "{\"id\":1,\"%1$s_tax\":1,\"%1$s_fee\":2}".formatted(cut)))
        .hasMessageContaining("is the second one bound for the column");
    assertThatThrownBy(() -> encode(claims, "{\"id\":1,\"" + cut + "\":2}"))
        .hasMessageContaining("are both bound for the column");
    assertThatThrownBy(() -> encode(claims, "{\"id\":1,\"" + cut + "_fee\":2}"))
        .hasMessageContaining("are both bound for the column")
        .isInstanceOfSatisfying(
            EspelhoException.class,
            refusal ->
                assertThatThrownBy(
                        () ->
                            new DeadLetterFactory(binding, ZoneOffset.UTC)
                                .ofRow(Op.UPDATE, List.of(), AT, 0, refusal))
                    .isSameAs(refusal));
  }

  @Test
  void aLongNameYieldsToARenameAndCanBeExcluded() {
    String cut = "n".repeat(63);
    for (ColumnNameRules rules :
        List.of(
            new ColumnNameRules(false, Map.of(cut + "_tax", cut), List.of()),
            new ColumnNameRules(true, Map.of(), List.of(cut + "_fee")))) {
      TableBinding binding = TestColumns.binding(rules, "id int4 key", cut + " text");
      String json = "{\"id\":1,\"%1$s_fee\":2,\"%1$s_tax\":1}".formatted(cut);
      assertThat(text(encode(new TableEncoder(binding, ZoneOffset.UTC), json), 1)).isEqualTo("1");
    }
  }

  @Test
  void aRefusalNamesThePlaceAndTheRemedy() {
    assertThatThrownBy(() -> encodeOne("varchar(3)", "\"secret\""))
        .hasMessage(
            "A row of dbo.Pedidos from topic erp, partition 2, offset 41 cannot be written to"
                + " vendas.pedidos, column v (varchar(3)): the text is too long, at 6 characters."
                + " Widen the target column and run again.");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                | not a JSON object
          ["secret"]                        | not a JSON object
          {"id":1,"a":secret}               | not valid JSON near byte
          {"id":1,"a":"secret               | not valid JSON
          {"id":1,"a":"secret"              | not valid JSON
          {"id":1,"a":"secret\\q"}          | not valid JSON
          {"id":1,"a":"secret\t"}           | not valid JSON
          {"id":1x,"a":"secret"}            | not a number
          {"id":1} secret                   | not valid JSON
          {"id":1}{"id":2}                  | more text follows
          {"id":1,"a":"secret","A":"other"} | second one bound for the column a
          {"id":1,"id":1}                   | second one bound for the column id
          {"a":"secret"}                    | no field gives the key column id
          {"id":null,"a":"secret"}          | a key column is null
          {"id":1,"a":"secret\\ud800"}      | half of a surrogate pair
          """)
  void aBadMessageIsRefusedWithoutQuotingItAndLeavesNoTrace(String json, String reason) {
    Change before = encode(encoder, "{\"id\":2}");

    assertThatThrownBy(() -> encode(encoder, json))
        .isInstanceOfSatisfying(
            EspelhoException.class,
            e -> assertThat(e.kind()).isEqualTo(EspelhoException.Kind.BAD_RECORD))
        .hasMessageContaining(reason)
        .hasMessageNotContaining("secret")
        .hasNoCause();
    assertThat(encode(encoder, "{\"id\":2}").tuple()).isEqualTo(before.tuple());
  }

  @ParameterizedTest
  @ValueSource(strings = {"e9", "c080", "eda080", "f4908080", "e282"})
  void invalidUtf8IsRefused(String hex) {
    HexFormat format = HexFormat.of();
    byte[] json =
        format.parseHex(format.formatHex("{\"id\":1,\"a\":\"".getBytes(UTF_8)) + hex + "227d");

    assertThatThrownBy(() -> encoder.encodeJson(Op.READ, json, AT, 0))
        .hasMessageContaining("not valid UTF-8");
  }

  @Test
  void nulsAreRemovedAndCountedExceptInAKey() {
    Change change =
        encode(
            encoder("id int4 key", "t varchar(2)", "j json", "l text[]"),
            """
            {"id":1,"t":"a\\u0000b\\u0000","j":{"k\\u0000":"\\\\u0000"},"l":["\\u0000x"]}""");

    assertThat(List.of(text(change, 1), text(change, 2), text(change, 3)))
        .containsExactly("ab", "{\"k\":\"\\\\u0000\"}", "{\"x\"}");
    assertThat(change.removedNuls()).isEqualTo(4);
    assertThatThrownBy(() -> encode(encoder("id text key"), "{\"id\":\"a\\u0000\"}"))
        .hasMessageContaining("a key holds a NUL");
  }

  @Test
  void nestingIsAcceptedUpToTheLimit() {
    String deepest = "[".repeat(199) + "]".repeat(199);

    assertThat(text(encodeOne("json", deepest), 1)).isEqualTo(deepest);
    assertThatThrownBy(() -> encodeOne("json", "[" + deepest + "]"))
        .hasMessageContaining("deeper than 200 levels");
  }

  @Test
  void aMessageIsAcceptedUpToTheLimit() {
    byte[] json = new byte[TableEncoder.MAX_MESSAGE_BYTES];
    byte[] start = "{\"id\":1,\"a\":\"".getBytes(UTF_8);
    Arrays.fill(json, (byte) 'x');
    System.arraycopy(start, 0, json, 0, start.length);
    json[json.length - 2] = '"';
    json[json.length - 1] = '}';

    assertThat(encoder.encodeJson(Op.READ, json, AT, 0).tuple().length)
        .isEqualTo(json.length - start.length - 2 + 14);
    assertThatThrownBy(() -> encoder.encodeJson(Op.READ, new byte[json.length + 1], AT, 0))
        .hasMessageContaining("over the limit of 128 MiB");
  }

  private static List<String> names(Change change) {
    return change.shape().fields().stream().map(RowShape.Field::name).toList();
  }
}
