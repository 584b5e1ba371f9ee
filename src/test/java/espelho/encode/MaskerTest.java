package espelho.encode;

import static espelho.encode.TestColumns.AT;
import static espelho.encode.TestColumns.encode;
import static espelho.encode.TestColumns.text;
import static espelho.encode.TestMasks.CPF;
import static espelho.encode.TestMasks.HASH_OF_42;
import static espelho.encode.TestMasks.HASH_OF_CPF;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import espelho.deadletter.DeadLetter;
import espelho.encode.json.JsonSlice;
import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.Mask;
import espelho.model.Op;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Masks, through the three classes that apply them. */
class MaskerTest {
  private static final Mask LAST_TWO = new Mask.KeepLast(2);
  private static final TableBinding PERSON =
      TestColumns.binding(ColumnNameRules.AS_IS, "cpf text key", "card varchar(9)", "age int2")
          .withShaping(TestMasks.shaping(Map.of("CPF", Mask.HASH, "CARD", LAST_TWO)));

  @Test
  void aHashIsTheHmacOfTheValuesText() {
    assertThat(ofJson(Mask.HASH, '"' + CPF + '"')).isEqualTo(HASH_OF_CPF);
    assertThat(ofJson(Mask.HASH, "\"a\\u00e7ão😀\""))
        .isEqualTo("bf22432de1c22ec3ed9d4b0c2c76605981f2fd7cbf88289915ba5f49070d4648");
    assertThat(ofJson(Mask.HASH, "\"\""))
        .isEqualTo("d431f723ec1bf5b7abbd9ddfc24805f1636df256980b2569fa30af277c5d0b94");
    assertThat(
            List.of(
                ofJson(Mask.HASH, "42"),
                ofJson(Mask.HASH, "\"4\\u00002\""),
                ofValue(Mask.HASH, 42),
                ofValue(Mask.HASH, 42L),
                ofValue(Mask.HASH, new BigDecimal("42"))))
        .containsOnly(HASH_OF_42);
  }

  @Test
  void everyKindOfValueIsHashedAsItWouldBeInATextColumn() {
    for (Object value :
        List.of(
            true,
            1e-7,
            new BigDecimal("12.50"),
            new byte[] {0, 1},
            new UUID(1, -1),
            LocalDate.of(2020, 1, 2),
            LocalDateTime.of(2020, 1, 2, 3, 4),
            "padded  ")) {
      Change plain =
          TestColumns.encoder("id int4 key", "v text")
              .encodeValues(Op.CREATE, List.of("id", "v"), new Object[] {1, value}, AT, 0);
      assertThat(ofValue(Mask.HASH, value))
          .isEqualTo(ofJson(Mask.HASH, '"' + text(plain, 1) + '"'));
    }
    for (String json : List.of("{\"a\": [1]}", "[1, 2]", "false", "1.50")) {
      assertThat(ofJson(Mask.HASH, json)).isEqualTo(ofValue(Mask.HASH, json));
    }
  }

  @Test
  void keepLastCountsCodePointsAndHidesAShortValueWhole() {
    Map.of("a😀ç😀", "**ç😀", "abc", "*bc", "😀😀", "**", "a", "*", "", "", "ab\0c\0", "*bc")
        .forEach((clear, masked) -> assertThat(ofValue(LAST_TWO, clear)).isEqualTo(masked));
    assertThat(ofJson(LAST_TWO, "12345")).isEqualTo("***45");
    assertThat(ofValue(new Mask.KeepLast(0), "abc")).isEqualTo("***");
  }

  @Test
  void redactTakesAnyValueAndNullStaysNull() {
    assertThat(List.of(ofValue(Mask.REDACT, "\ud800"), ofJson(Mask.REDACT, "{\"a\":\"\\ud800\"}")))
        .containsOnly("***");
    for (Mask mask : List.of(Mask.HASH, Mask.REDACT, LAST_TWO)) {
      byte[] withNull = TestColumns.encodeOne("text", "null").tuple();
      assertThat(encode(encoder(mask), "{\"id\":1,\"v\":null}").tuple()).isEqualTo(withNull);
      assertThat(
              encoder(mask)
                  .encodeValues(Op.CREATE, List.of("id", "v"), new Object[] {1, null}, AT, 0)
                  .tuple())
          .isEqualTo(withNull);
    }
  }

  @Test
  void everySpellingThatReachesAMaskedColumnIsMasked() {
    TableBinding binding =
        TestColumns.binding(
                new ColumnNameRules(true, Map.of("Doc", "tax_id", "Old", "moved"), List.of()),
                "id int4 key",
                "tax_id text",
                "moved text")
            .withShaping(TestMasks.shaping(Map.of("TaxId", Mask.REDACT, "Old", Mask.REDACT)));
    TableEncoder encoder = new TableEncoder(binding, ZoneOffset.UTC);
    for (String field : List.of("TaxId", "TAX_ID", "tax id", "doc", "\\\"tax_id\\\"", "Moved")) {
      assertThat(text(encode(encoder, "{\"id\":1,\"" + field + "\":\"x\"}"), 1))
          .as(field)
          .isEqualTo("***");
    }
  }

  @Test
  void aHashedKeyWithANulIsRefusedLikeAnyOther() {
    assertThatThrownBy(
            () -> encode(new TableEncoder(PERSON, ZoneOffset.UTC), "{\"cpf\":\"4\\u00002\"}"))
        .hasMessageContaining("a key holds a NUL");
    assertThatThrownBy(() -> published(Op.DELETE, List.of("K", "V"), "4\u00002", null))
        .hasMessageContaining("key column K holds a NUL");
  }

  @Test
  void aLetterHasMaskedValuesTheRowsOwnKeyAndNoFieldWithoutAColumn() {
    Change letter =
        letterOf("{'CPF':'%1$s','Card':12345,'age':99999,'doc':'%1$s','after':{'CPF':'%1$s'}}");

    assertThat(read(letter).payload())
        .isEqualTo("{\"CPF\":\"" + HASH_OF_CPF + "\",\"Card\":\"***45\",\"age\":99999}");
    assertThat(read(letter).key()).isEqualTo("{\"cpf\":\"" + HASH_OF_CPF + "\"}");
    assertThat(letter.key())
        .isEqualTo(
            encode(new TableEncoder(PERSON, ZoneOffset.UTC), "{\"cpf\":\"" + CPF + "\"}").key());
  }

  @Test
  void aLetterOfJavaValuesHasTheMasksThatTheRowWouldHave() {
    DeadLetterFactory letters = new DeadLetterFactory(PERSON, ZoneOffset.UTC);
    Change letter =
        letters.ofRow(
            Op.CREATE,
            letters.fields(List.of("cpf", "card"), new Object[] {42L, null}),
            AT,
            0,
            new EspelhoException(EspelhoException.Kind.BAD_RECORD, "Refused."));
    assertThat(read(letter).payload()).isEqualTo("{\"cpf\":\"" + HASH_OF_42 + "\",\"card\":null}");
  }

  @Test
  void noBrokenRowLeavesAClearValueInItsLetter() {
    for (String row :
        List.of(
            "{'cpf':'%1$s','CPF':'%1$s'}",
            "{'card':'%1$s'}",
            "{'cpf':'%1$s','age':{'cpf':'%1$s'}}",
            "{'cpf':'%1$s','age':['%1$s']}",
            "{'cpf':{'n':'%1$s'},'age':99999}",
            "{'cpf':'%1$s\\u0000'}",
            "{'cpf':'%1$s\\ud800'}",
            "{'cpf':1,'card':'%1$s\\ud800'}")) {
      Change letter = letterOf(row);
      assertThat(new String(letter.tuple(), UTF_8) + new String(letter.key().bytes(), UTF_8))
          .as(row)
          .doesNotContain("123.456");
    }
  }

  @Test
  void aValueWithoutAMaskIsRejectedAgainOnReplayAndKeepsItsKeyDistinct() {
    TableEncoder replay = TestColumns.encoder("cpf text key", "card text");
    for (String row :
        List.of("{'cpf':'a\\u0000'}", "{'cpf':'a\\ud800'}", "{'cpf':1,'card':'\\ud800'}")) {
      assertThatThrownBy(() -> encode(replay, read(letterOf(row)).payload()))
          .hasMessageContaining(row.contains("ud800") ? "surrogate" : "NUL");
    }
    assertThat(letterOf("{'cpf':'a\\u0000b'}").key())
        .isNotEqualTo(letterOf("{'cpf':'ab\\u0000'}").key());
  }

  @Test
  void aMessagesKeyPartitionAndValueComeFromTheMaskedValues() {
    Change change = published(Op.CREATE, List.of("K", "V"), 42, 12345);

    OutgoingFlatMessage message =
        OutgoingFlatMessage.read(
            ByteBuffer.wrap(change.tuple()).position(TupleLayout.HEADER_BYTES));
    assertThat(message.key()).asString(UTF_8).isEqualTo("{\"K\":\"" + HASH_OF_42 + "\"}");
    assertThat(message.value())
        .asString(UTF_8)
        .isEqualTo("{\"K\":\"" + HASH_OF_42 + "\",\"V\":\"***45\"}");
    assertThat(message.partitionHash())
        .isEqualTo(FlatMessageKeys.partitionHash(List.of(HASH_OF_42)));
    // Their hashes are two rows of any target, so a change from one to the other needs its delete.
    assertThat(published(Op.DELETE, List.of("K", "V"), "a", null).key())
        .isNotEqualTo(published(Op.DELETE, List.of("K", "V"), "A", null).key());
  }

  @Test
  void aNewColumnInPlaceOfAMaskedOneIsNotPublished() {
    assertThatThrownBy(() -> published(Op.CREATE, List.of("K", "W"), 42, CPF))
        .hasMessageContaining("lost the masked column V and gained W");
  }

  private static Change published(Op op, List<String> names, Object... values) {
    List<TargetColumn> columns =
        List.of(
            new TargetColumn(1, "K", FlatMessageEncoder.CASELESS_FIELD, false, false, false),
            new TargetColumn(2, "V", FlatMessageEncoder.FIELD, false, false, false));
    TableBinding binding =
        new TableBinding(
                TestColumns.SOURCE,
                TestColumns.SOURCE,
                columns,
                columns.subList(0, 1),
                ColumnNameRules.AS_IS)
            .withShaping(TestMasks.shaping(Map.of("k", Mask.HASH, "v", LAST_TWO)));
    return RowEncoder.of(binding, ZoneOffset.UTC).encodeValues(op, names, values, AT, 0);
  }

  /** The row has single quotes, and a placeholder for the CPF. */
  private static Change letterOf(String row) {
    String json = row.formatted(CPF).replace('\'', '"');
    EspelhoException rejection =
        catchThrowableOfType(
            EspelhoException.class, () -> encode(new TableEncoder(PERSON, ZoneOffset.UTC), json));
    return new DeadLetterFactory(PERSON, ZoneOffset.UTC)
        .ofRow(
            Op.UPDATE,
            DeadLetterFactory.fields(JsonSlice.objectOrMissing(json.getBytes(UTF_8))),
            AT,
            0,
            rejection);
  }

  private static DeadLetter read(Change letter) {
    return DeadLetter.read(letter.tuple(), 0);
  }

  private static String ofJson(Mask mask, String json) {
    return text(encode(encoder(mask), "{\"id\":1,\"v\":" + json + "}"), 1);
  }

  private static String ofValue(Mask mask, Object value) {
    return text(
        encoder(mask).encodeValues(Op.CREATE, List.of("id", "v"), new Object[] {1, value}, AT, 0),
        1);
  }

  private static TableEncoder encoder(Mask mask) {
    return new TableEncoder(
        TestColumns.binding(ColumnNameRules.AS_IS, "id int4 key", "v text")
            .withShaping(TestMasks.shaping(Map.of("V", mask))),
        ZoneOffset.UTC);
  }
}
