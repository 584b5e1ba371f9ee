package espelho.e2e;

import static espelho.encode.TestMasks.CPF;
import static espelho.encode.TestMasks.HASH_OF_42;
import static espelho.encode.TestMasks.HASH_OF_CPF;
import static espelho.source.kafka.format.TestFormats.message;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.encode.TestMasks;
import espelho.lab.CapturedLog;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.SchemaRegistryStandIn;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecordBuilder;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole commands, from a topic in each format. */
class MasksIT {
  private static final String PERSON = "dbo.person";
  private static final String CARD = "4000123412341234";
  private static final String MASKED = HASH_OF_CPF + "|************1234|***";
  private static final String ROW =
      "{'TaxId':'" + CPF + "','Card':'" + CARD + "','Notes':'very private','Age':%s}";
  private static final String KEY = "{'TaxId':'" + CPF + "'}";

  private final TestTopic topic = KafkaBroker.shared().createTopic(1);
  private final TestDatabase target =
      PostgresServer.shared()
          .createDatabase(
              """
              create table person (
                tax_id char(64) primary key, card text, notes varchar(3),
                age smallint constraint adult check (age >= 18));
              create schema espelho authorization $ROLE;
              """);
  private final StringBuilder output = new StringBuilder();
  @AutoClose private final CapturedLog log = new CapturedLog("espelho");
  private PipelineYaml pipeline;

  @BeforeEach
  void maskThePerson(@TempDir Path folder) {
    pipeline = RunningCommand.pipeline(folder).from(KafkaBroker.shared(), topic).to(target);
    pipeline
        .set("mask_key", pipeline.secret("mask", TestMasks.KEY))
        .set("column_naming", "snake_case")
        .set("on_bad_record", "dead_letter")
        .table(PERSON, "TaxId", "person")
        .tableSetting(
            PERSON,
            "masks",
            Map.of("TaxId", "hash", "Card", Map.of("keep_last", 4), "Notes", "redact"));
  }

  @Test
  void aCheckpointHoldsOnlyMaskedValues() throws IOException {
    topic.send(flat("c", KEY, ROW.formatted(7)));

    pipeline.set("on_bad_record", "fail");
    run("run", "--until-caught-up").assertFailed("adult");

    assertThat(TestMasks.contents(pipeline.stateDir())).contains(HASH_OF_CPF);
    assertNoClearValue();
  }

  @Test
  void flatLettersHoldNoClearValueAndAreReplayedWithoutASecondMask() throws IOException {
    topic.send(
        flat("c", KEY, ROW.formatted(99999).replace("}", ",'Renamed':'" + CPF + "'}")),
        flat("c", "{'TaxId':42}", "{'card':" + CARD + ",'Age':7}"),
        flat("c", KEY, ROW.formatted("")),
        TestMessage.raw(Map.of("who", CPF), KEY, ROW));
    run("run", "--until-caught-up").assertDone("INCOMPLETE");
    assertThat(
            target.rows(
                "select source_table, position, reason like '%is not kept%' from espelho.dead_letters where payload = '{}' order by 2"))
        .hasSize(2)
        .allMatch(letter -> letter.contains(topic.name()) && letter.endsWith("|t"));
    assertThat(run("check").assertDone().output()).doesNotContain("in the clear");
    assertNoClearValue();

    target.execute("alter table person drop constraint adult, alter age type int");
    run("dead-letters", "--replay").assertDone("Replayed 2 dead letters");
    assertPeople(MASKED + "|99999", HASH_OF_42 + "|************1234|NULL|7");

    pipeline.tableSetting(PERSON, "masks", Map.of("TaxId", "hash"));
    run("dead-letters", "--replay").assertRefused("masks has changed");
    run("run", "--until-caught-up", "--trust-target").assertRefused("masks has changed");
  }

  @Test
  void debeziumsPlaceholderKeepsTheMaskedValueAndALogicalTypeIsHashedAsItsText()
      throws IOException {
    String decimal =
        "{'type':'struct','fields':[{'field':'after','type':'struct','fields':[{'field':'TaxId','type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'0'}}]}]}";
    String unavailable = ROW.replace(CARD, "__debezium_unavailable_value");
    topic.send(
        message(KEY, envelope("c", ROW.formatted(20))),
        message(KEY, envelope("u", unavailable.formatted(21))),
        message(KEY, envelope("c", unavailable.formatted(22))),
        message(
            null,
            "{'schema':" + decimal + ",'payload':" + envelope("c", "{'TaxId':'Kg=='}") + "}"));

    pipeline.source("format", "debezium");
    run("run", "--until-caught-up").assertDone("INCOMPLETE");

    assertPeople(MASKED + "|21", HASH_OF_42 + "|NULL|NULL|NULL");
    assertNoClearValue();
  }

  @Test
  void flattenedRowsAreMaskedAndTheirTombstonesFindTheHashedKey() throws IOException {
    String added = ",'__op':'%s','__schema':'dbo','__table':'person'}";
    topic.send(
        message("42", "{'TaxId':42,'Age':20" + added.formatted("c")),
        message(KEY, ROW.formatted(20).replace("}", added.formatted("r"))),
        message(KEY, ROW.formatted(99999).replace("}", added.formatted("u"))),
        message(KEY, ROW.formatted(21).replace("}", added.formatted("?"))),
        message("42", null));

    pipeline.source("format", "debezium").source("debezium", Map.of("flattened", true));
    run("run", "--until-caught-up").assertDone("INCOMPLETE");

    assertPeople(MASKED + "|20");
    assertThat(target.rows("select payload from espelho.dead_letters"))
        .hasSize(2)
        .contains("{}")
        .anyMatch(payload -> payload.contains(HASH_OF_CPF));
    assertNoClearValue();
  }

  @Test
  void aScalarKeyOfACustomFormatIsHashed() throws IOException {
    Map<String, String> headers = Map.of("op", "c", "schema", "dbo", "table", "person");
    topic.send(
        TestMessage.raw(headers, CPF, "{\"Age\":20}"),
        TestMessage.raw(headers, "42", "{\"Age\":21}"),
        TestMessage.raw(headers, CPF, "{\"Age\":99999}"),
        TestMessage.raw(Map.of("op", "d", "schema", "dbo", "table", "person"), "42", null));

    pipeline
        .source("format", "custom")
        .source(
            "transform",
            Map.of(
                "op", Map.of("header", "op"),
                "schema", Map.of("header", "schema"),
                "table", Map.of("header", "table")));
    run("run", "--until-caught-up").assertDone("INCOMPLETE");

    assertPeople(HASH_OF_CPF + "|NULL|NULL|20");
    assertNoClearValue();
  }

  @Test
  void anAvroLongIsHashedAsItsDigits() throws IOException {
    Schema schema =
        SchemaBuilder.record("P").fields().requiredLong("TaxId").requiredString("Card").endRecord();
    Object row = new GenericRecordBuilder(schema).set("TaxId", 42L).set("Card", CARD).build();
    try (SchemaRegistryStandIn registry = SchemaRegistryStandIn.start()) {
      byte[] value =
          SchemaRegistryStandIn.framed(registry.register(schema.toString()), schema, row);
      byte[] cut = Arrays.copyOf(value, value.length - 1);
      for (byte[] each : List.of(value, cut)) {
        topic.send(new TestMessage(flat("c", KEY, ROW).headers(), null, each, null));
      }

      pipeline.source("encoding", "avro").source("schema_registry", Map.of("url", registry.url()));
      run("run", "--until-caught-up").assertDone("INCOMPLETE");
    }
    assertPeople(HASH_OF_42 + "|************1234|NULL|NULL");
    assertNoClearValue();
  }

  @Test
  void aMaskThatMissesOrDoesNotFitItsColumnIsRefused() {
    target.execute(
        """
        create type mood as enum ('***');
        create domain short as varchar(2);
        alter table person add m mood, add s short, add h varchar(63), add a text[],
          add g text generated always as (card) stored;
        """);
    pipeline.tableSetting(
        PERSON,
        "masks",
        Map.of(
            "tax_id", "redact",
            "TaxId", "hash",
            "Age", Map.of("keep_last", 1),
            "m", "redact",
            "s", "redact",
            "h", "hash",
            "a", "hash",
            "g", "hash",
            "Crad", "hash"));

    run("check")
        .assertRefused(
            "the only mask for a key",
            "have different masks",
            "writes text, but its type is smallint",
            "writes text, but its type is public.mood",
            "writes text, but its type is text[]",
            "writes 3 characters, but its type is public.short",
            "writes 64 characters, but its type is character varying(63)",
            "but is generated",
            "The masked field Crad of dbo.person has no column",
            "Did you mean card?");
  }

  @Test
  void masksAddedToAHistoryNeedItsClearRowsGoneAndNeverReplayItsClearLetters() {
    target.execute(
        """
        alter table person drop constraint person_pkey,
          add _op text, add _position text primary key, add _changed_at timestamptz,
          alter notes type text;
        """);
    pipeline.withoutTableSetting(PERSON, "masks").tableSetting(PERSON, "mode", "history");
    topic.send(flat("c", KEY, ROW.formatted(20)), flat("u", KEY, ROW.formatted(7)));
    run("run", "--until-caught-up").assertDone("INCOMPLETE");

    pipeline
        .tableSetting(PERSON, "load_suffix", "masked")
        .tableSetting(
            PERSON,
            "masks",
            Map.of("TaxId", "hash", "Card", Map.of("keep_last", 4), "Notes", "redact"));
    assertThat(run("check").assertRefused("has rows without the mask of").output())
        .contains("tax_id", "card", "notes");
    target.execute("truncate person; alter table person drop constraint adult");
    run("dead-letters", "--replay").assertDone("Replayed 0", "stored under other masks");
    String warned = run("run", "--until-caught-up").assertDone("in the clear").output();
    assertPeople(MASKED + "|7", MASKED + "|20");

    target.execute(warned.replaceAll("(?s).*(DELETE FROM [^;]*;).*", "$1"));
    assertThat(target.rows("table espelho.dead_letters")).isEmpty();
    pipeline
        .set("mask_key", pipeline.secret("other", TestMasks.KEY + "!"))
        .tableSetting(PERSON, "load_suffix", "rotated");
    run("check").assertDone("keep the hashes of the old mask_key");
    pipeline.set("group_id_suffix", "again");
    run("check").assertDone();
  }

  private FinishedCommand run(String command, String... options) {
    List<String> arguments = new ArrayList<>(List.of(command, pipeline.write()));
    arguments.addAll(List.of(options));
    FinishedCommand finished = RunningCommand.start(arguments.toArray(String[]::new)).end();
    output.append(finished.output());
    return finished;
  }

  private void assertPeople(String... rows) {
    assertThat(target.rows("select tax_id, card, notes, age from person order by 1, 4"))
        .containsExactly(rows);
  }

  private void assertNoClearValue() throws IOException {
    StringBuilder kept = new StringBuilder(TestMasks.contents(pipeline.stateDir()));
    kept.append(output).append(log.text()).append(target.rows("table person"));
    if (!target.rows("select from pg_tables where tablename = 'dead_letters'").isEmpty()) {
      kept.append(target.rows("select *, encode(row_data, 'escape') from espelho.dead_letters"));
    }
    assertThat(kept).doesNotContain(CPF, CARD.substring(0, 12), "very private", TestMasks.KEY);
  }

  private static TestMessage flat(String op, String key, String row) {
    return TestMessage.of(String.join(" ", op, PERSON, key, row).replace('\'', '"'));
  }

  private static String envelope(String op, String after) {
    return "{'op':'%s','source':{'schema':'dbo','table':'person'},'after':%s}".formatted(op, after);
  }
}
