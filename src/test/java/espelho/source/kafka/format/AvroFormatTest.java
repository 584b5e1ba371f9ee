package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.ITEM;
import static espelho.source.kafka.format.DebeziumFixtures.assertBecomesADeadLetter;
import static espelho.source.kafka.format.DebeziumFixtures.assertStops;
import static espelho.source.kafka.format.DebeziumFixtures.effects;
import static espelho.source.kafka.format.DebeziumFixtures.table;
import static espelho.source.kafka.format.TestFormats.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import espelho.lab.CapturedLog;
import espelho.lab.kafka.SchemaRegistryStandIn;
import espelho.lab.kafka.TestMessage;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.TableBinding;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.DecoderFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Messages written by Avro's own library, with their schemas in the stand-in registry. */
class AvroFormatTest {
  private static final String ROW =
      "{'type':'record','name':'Row','fields':[{'name':'ID','type':'int'}%s]}";
  private static final String ENVELOPE =
      """
      {'type':'record','name':'Envelope','fields':[{'name':'after','type':['null',%s]},
        {'name':'source','type':{'type':'map','values':'string'}},{'name':'op','type':'string'}]}""";
  private static final String INSERT =
      "{'after':{'Row':%s},'source':{'schema':'dbo','table':'item'},'op':'c'}";
  private static final String DEBEZIUM = "format: debezium";
  private static final String UPSERTS =
      "format: custom, transform: {op: {constant: u}, schema: {constant: dbo}, table: {constant: item}, tombstones: delete}";

  private final SchemaRegistryStandIn registry = SchemaRegistryStandIn.start();
  private TestFormats formats;

  @BeforeEach
  void open(@TempDir Path folder) {
    formats = new TestFormats(folder);
  }

  @AfterEach
  void close() {
    registry.close();
  }

  /** The value is in Avro's JSON encoding, where a byte is a character. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'string'                                                       | 'é\\"\\\\\\n\\u0001😀' | text | 'é\\"\\\\\\n\\u0001😀'
          'long'                                                         | -9223372036854775808 | int8 | -9223372036854775808
          'float'                                                        | 0.1 | float8 | 0.1
          'double'                                                       | 2.0E23 | text | '2.0E23'
          'double'                                                       | '-Infinity' | float8 | '-Infinity'
          'boolean'                                                      | true | bool | true
          'bytes'                                                        | 'i\\u00a6\\u009a' | bytea | 'aaaa'
          {'type':'fixed','name':'F','size':1}                           | '\\u00ff' | bytea | '/w=='
          {'type':'enum','name':'E','symbols':['A','B']}                 | 'B' | text | 'B'
          ['null','int','string']                                        | {'string':'x'} | text | 'x'
          [{'type':'string','connect.default':'none'},'null']            | null | text | null
          {'type':'array','items':['null','int']}                        | [{'int':1},null] | _int4 | [1,null]
          {'type':'map','values':{'type':'array','items':'int'}}         | {'a\\"':[1,2]} | text | '{\\"a\\\\\\"\\":[1,2]}'
          {'type':'bytes','logicalType':'decimal','precision':5,'scale':2} | '\\u009eb' | numeric | -249.90
          {'type':'fixed','name':'F','size':1,'logicalType':'decimal'}   | '\\u0007' | numeric | 7
          {'type':'int','logicalType':'date'}                            | -1 | date | '1969-12-31'
          {'type':'int','logicalType':'time-millis'}                     | 86400000 | time | '24:00:00'
          {'type':'long','logicalType':'time-micros'}                    | 1 | time | '00:00:00.000001'
          {'type':'long','logicalType':'timestamp-millis'}               | -1 | timestamptz | '1969-12-31T23:59:59.999Z'
          {'type':'long','logicalType':'timestamp-micros'}               | 1 | timestamptz | '1970-01-01T00:00:00.000001Z'
          {'type':'long','logicalType':'timestamp-nanos'}                | 1000 | timestamptz | '1970-01-01T00:00:00.000001Z'
          {'type':'long','logicalType':'local-timestamp-micros'}         | 0 | timestamptz | '1970-01-01T03:00:00Z'
          {'type':'array','items':{'type':'int','logicalType':'date'}}   | [1] | _date | ['1970-01-02']
          {'type':'fixed','name':'F','size':16,'logicalType':'uuid'}     | 'AAAAAAAABBBBBBBB' | uuid | '41414141-4141-4141-4242-424242424242'
          {'type':'fixed','name':'F','size':12,'logicalType':'duration'} | '\\u0001\\u0000\\u0000\\u0000\\u0002\\u0000\\u0000\\u0000\\u0003\\u0000\\u0000\\u0000' | interval | 'P1M2DT0.003S'
          {'type':'long','logicalType':'unheard-of'}                     | 5 | int8 | 5
          {'type':'long','connect.name':'io.debezium.time.MicroTimestamp'} | 1 | timestamp | '1970-01-01T00:00:00.000001'
          {'type':'string','connect.name':'io.debezium.data.Json'}       | '[1]' | jsonb | [1]
          {'type':'bytes','connect.name':'org.apache.kafka.connect.data.Decimal','connect.parameters':{'scale':'1'}} | '\\u0007' | numeric | 0.7
          {'type':'record','name':'io.debezium.data.VariableScaleDecimal','fields':[{'name':'scale','type':'int'},{'name':'value','type':'bytes'}]} | {'scale':3,'value':'\\u0007'} | numeric | 0.007
          """)
  void everyTypeReadsAlikeInEachFormat(String type, String value, String column, String expected) {
    TableBinding typed = table("dbo.item", "id int4", "v " + column);
    String schema = ROW.formatted(",{'name':'V','type':" + type + "}");
    String row = "{'ID':1,'V':" + value + "}";
    String flat = json("{'ID':1,'V':" + expected + "}");

    assertThat(effects(open(UPSERTS, typed), value(avro(schema, row))))
        .containsExactly(DebeziumFixtures.effect(Op.UPDATE, typed, flat));
    assertThat(
            effects(
                open(DEBEZIUM, typed),
                value(avro(ENVELOPE.formatted(schema), INSERT.formatted(row)))))
        .containsExactly(DebeziumFixtures.effect(Op.CREATE, typed, flat));
  }

  @Test
  void schemasMayEvolveAndEachIsFetchedOnce() {
    MessageFormat format = open(UPSERTS, ITEM);
    byte[] first = avro(ROW.formatted(""), "{'ID':1}");
    byte[] second =
        avro(ROW.formatted(",{'name':'A','type':'string','default':''}"), "{'ID':1,'A':'x'}");

    try (CapturedLog log = new CapturedLog("espelho.source.kafka")) {
      for (int round = 0; round < 3; round++) {
        assertThat(effects(format, value(first))).containsExactly(effect(Op.UPDATE, "{'ID':1}"));
        assertThat(effects(format, value(second)))
            .containsExactly(effect(Op.UPDATE, "{'ID':1,'A':'x'}"));
      }
      assertThat(log.lines())
          .containsExactly(
              "Reading values with Avro schema 1, Row.", "Reading values with Avro schema 2, Row.");
    }
    assertThat(registry.requests()).containsExactly("/schemas/ids/1", "/schemas/ids/2");
  }

  @Test
  void aSchemaMayReferToOthersThatShareAReference() {
    registry.register("the/size ü", json("{'type':'enum','name':'x.Size','symbols':['S','M']}"));
    String holder = "{'type':'record','name':'x.%s','fields':[{'name':'size','type':'Size'}]}";
    registry.register("left", json(holder.formatted("Left")), "the/size ü");
    registry.register("right", json(holder.formatted("Right")), "the/size ü");
    String row = json(ROW.formatted(",{'name':'A','type':['x.Left','x.Right']}"));
    int id = registry.register("row", row, "left", "right");

    assertThat(effects(open(UPSERTS, ITEM), value(framed(id, "020202"))))
        .containsExactly(effect(Op.UPDATE, "{'ID':1,'A':{'size':'M'}}"));
    assertStops(
        open(UPSERTS, ITEM),
        value(framed(registry.register("broken", row, "absent"), "020202")),
        "version 1 of absent");
  }

  @Test
  void aKeyMayBeAvroJsonTextOrALong() {
    MessageFormat format = open(UPSERTS, ITEM);
    byte[] row = avro(ROW.formatted(""), "{'ID':1}");

    for (byte[] key : List.of(row, avro("'int'", "1"), bytes("{'ID':1}"), bytes("1"))) {
      assertThat(effects(format, new TestMessage(List.of(), key, null, null)))
          .containsExactly(effect(Op.DELETE, "{'ID':1}"));
    }
    int requests = registry.requests().size();
    for (long number : new long[] {42, 43, 1L << 40, (1L << 40) + 1}) {
      byte[] partitionKey = ByteBuffer.allocate(Long.BYTES).putLong(number).array();
      assertThat(effects(format, new TestMessage(List.of(), partitionKey, row, null))).hasSize(1);
    }
    assertThat(registry.requests())
        .as("one for the value's schema, one for the false id")
        .hasSize(requests + 2);
  }

  @Test
  void theFlatAndTheFlattenedFormatReadAvroToo() {
    byte[] row =
        avro(ROW.formatted(",{'name':'__table','type':'string'}"), "{'ID':1,'__table':'item'}");
    TestMessage flat = new TestMessage(TestMessage.of("c dbo.item 1").headers(), row, row, null);

    assertThat(effects(open("format: flat", ITEM), flat))
        .containsExactly(effect(Op.CREATE, "{'ID':1}"));
    assertThat(effects(open(DEBEZIUM + ", debezium: {flattened: true}", ITEM), value(row)))
        .containsExactly(effect(Op.UPDATE, "{'ID':1}"));
  }

  @Test
  void aMessageThatDoesNotMatchItsSchemaIsABadRecord() {
    MessageFormat format = open(UPSERTS, ITEM);
    int text = registry.register(json(ROW.formatted(",{'name':'A','type':['null','string']}")));
    int nulls = registry.register(json("{'type':'array','items':'null'}"));
    int endless =
        registry.register(json("{'type':'record','name':'R','fields':[{'name':'r','type':'R'}]}"));

    for (String body : List.of("", "02", "0204", "020000", "020201", "0202feffffff0f")) {
      assertBecomesADeadLetter(format, value(framed(text, body)), "does not match its Avro schema");
    }
    assertBecomesADeadLetter(format, value(framed(nulls, "feffff7f00")), "does not match");
    assertBecomesADeadLetter(format, value(framed(endless, "")), "deeper than 200");
    assertBecomesADeadLetter(format, value(bytes("secret")), "does not start as Avro");
    DebeziumFixtures.assertRefused(format, value(framed(text, "020202ff")), "UTF-8");
  }

  @Test
  void damagedMessagesAreReadOrRefusedAndNothingElse() {
    String fields =
        """
        ,{'name':'A','type':{'type':'map','values':['null','string','double',
          {'type':'bytes','logicalType':'decimal','precision':9},{'type':'long','logicalType':'time-micros'},
          {'type':'array','items':{'type':'enum','name':'E','symbols':['X']}}]}}""";
    String row =
        "{'ID':1,'A':{'a':{'string':'secret'},'b':{'bytes':'xy'},'c':{'long':9},'d':{'array':['X']}}}";
    byte[] whole = avro(ENVELOPE.formatted(ROW.formatted(fields)), INSERT.formatted(row));
    MessageFormat format = open(DEBEZIUM, ITEM);
    Random random = new Random(1);

    for (int round = 0; round < 5000; round++) {
      byte[] damaged = whole.clone();
      random
          .ints(1 + random.nextInt(3), 5, whole.length)
          .forEach(at -> damaged[at] = (byte) random.nextInt());
      Throwable thrown = catchThrowable(() -> effects(format, value(damaged)));
      if (thrown != null) {
        assertThat(thrown).isInstanceOf(EspelhoException.class).hasMessageNotContaining("secret");
      }
    }
    assertThat(effects(format, value(whole))).hasSize(1);
  }

  @Test
  void aSchemaThatCannotBeUsedNeverMakesADeadLetter() {
    MessageFormat format = open(DEBEZIUM, ITEM);

    assertStops(format, value(framed(41, "00")), "id 41", "not in the schema registry");
    assertStops(
        format, value(framed(registry.registerOfType("PROTOBUF", "syntax"), "00")), "PROTOBUF");
    for (String invalid : List.of("{", "\"x.Unknown\"", "{\"type\":\"record\"}")) {
      assertStops(format, value(framed(registry.register(invalid), "00")), "not valid Avro");
    }
  }

  @Test
  void theWrongEncodingStopsTheJobAndNamesTheSetting() {
    byte[] row = avro(ROW.formatted(""), "{'ID':1}");
    TestMessage flat = new TestMessage(TestMessage.of("c dbo.item 1").headers(), null, row, null);

    for (String format : List.of("format: flat", DEBEZIUM, UPSERTS)) {
      assertStops(formats.open(format, ITEM), flat, "encoding: avro", "schema_registry");
      assertStops(formats.open(format, ITEM.withDeadLetters()), flat, "encoding: avro");
      assertStops(open(format, ITEM), value(bytes("{'A':'secret'}")), "encoding: json");
    }
    assertStops(
        formats.open(DEBEZIUM, ITEM),
        new TestMessage(List.of(), row, null, null),
        "encoding: avro");
    assertStops(
        formats.open(DEBEZIUM + ", debezium: {flattened: true}", ITEM),
        new TestMessage(List.of(), row, null, null),
        "mixed");
    assertBecomesADeadLetter(formats.open(DEBEZIUM, ITEM), value(new byte[9]), "JSON");
  }

  @Test
  void aMixedTopicHasBothEncodings() {
    MessageFormat format =
        formats.open(
            UPSERTS + ", encoding: mixed, schema_registry: {url: '" + registry.url() + "/'}", ITEM);

    for (byte[] row : List.of(avro(ROW.formatted(""), "{'ID':1}"), bytes("{'ID':1}"))) {
      assertThat(effects(format, value(row))).containsExactly(effect(Op.UPDATE, "{'ID':1}"));
    }
  }

  @Test
  void wrongSettingsAreAllNamed() {
    String avro = "encoding: avro, schema_registry: ";

    assertThat(formats.problems("encoding: avro")).contains("schema_registry is missing");
    assertThat(formats.problems("schema_registry: {url: 'http://localhost'}"))
        .contains("Set encoding: avro");
    assertThat(
            formats.problems(
                avro + "{url: 'localhost:8081', password: p, properties: {ssl.truststore: x}}"))
        .contains("url is not valid", "user is missing", "ssl.truststore.location");
    assertThat(formats.problems(avro + "{url: 'http://u:secret@localhost'}"))
        .contains("under user and password")
        .doesNotContain("secret");
    assertThat(formats.problems(avro + "{url: '" + registry.url() + "/wrong'}"))
        .contains("does not answer as a schema registry");
    assertThat(formats.problems(avro + "{url: '" + registry.url() + "'}")).isEqualTo("[]");
  }

  private MessageFormat open(String format, TableBinding table) {
    return formats.open(
        format + ", encoding: avro, schema_registry: {url: '" + registry.url() + "'}", table);
  }

  private byte[] avro(String schemaJson, String datumJson) {
    Schema schema = new Schema.Parser().parse(json(schemaJson));
    try {
      Object datum =
          new GenericDatumReader<>(schema)
              .read(null, DecoderFactory.get().jsonDecoder(schema, json(datumJson)));
      return SchemaRegistryStandIn.framed(registry.register(json(schemaJson)), schema, datum);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] framed(int id, String hex) {
    return HexFormat.of().parseHex("00" + HexFormat.of().toHexDigits(id) + hex);
  }

  private static byte[] bytes(String singleQuoted) {
    return json(singleQuoted).getBytes(UTF_8);
  }

  private static TestMessage value(byte[] value) {
    return new TestMessage(List.of(), null, value, null);
  }

  private static String effect(Op op, String row) {
    return DebeziumFixtures.effect(op, ITEM, json(row));
  }
}
