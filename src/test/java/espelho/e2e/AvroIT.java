package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.SchemaRegistryStandIn;
import espelho.lab.kafka.TestMessage;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecordBuilder;
import org.junit.jupiter.api.Test;

/** The built jar, with the stand-in registry. */
class AvroIT extends KafkaFixture {
  private static final String PASSWORD = "registry-password";

  @Test
  void aRegistryThatIsDownRefusesAStartAndOnlyDelaysARunningJob() throws Exception {
    try (SchemaRegistryStandIn registry = SchemaRegistryStandIn.start()) {
      registry.requireLogin("reader", PASSWORD);
      replica.execute("create schema espelho authorization " + replica.user());
      String password = pipeline.secret("registry", PASSWORD);
      pipeline
          .set("on_bad_record", "dead_letter")
          .source("encoding", "avro")
          .source(
              "schema_registry",
              Map.of("url", registry.url(), "user", "reader", "password", password));
      registry.failWith(503);
      RunningCommand.catchUp(pipeline).assertRefused("schema registry cannot be reached");
      assertBooks(STALE_BOOK);

      registry.failWith(0);
      send(registry, "First", 1);
      try (RunningCommand job = RunningCommand.startJar("", "run", pipeline.write())) {
        job.awaitThat(() -> assertBooks("1|First"));
        registry.failWith(503);
        send(registry, "Second", 2);
        job.awaitOutput("schema registry cannot be reached");
        registry.failWith(0);
        job.awaitThat(() -> assertBooks("1|First", "2|Second"));

        assertThat(job.stop().assertDone().output()).doesNotContain(PASSWORD);
      }
      assertThat(replica.rows("table espelho.dead_letters")).isEmpty();
    }
  }

  /** Each title gets a schema of its own. */
  private void send(SchemaRegistryStandIn registry, String title, int id) {
    Schema schema =
        SchemaBuilder.record(title).fields().requiredInt("ID").requiredString("TITLE").endRecord();
    Object row = new GenericRecordBuilder(schema).set("ID", id).set("TITLE", title).build();
    byte[] value = SchemaRegistryStandIn.framed(registry.register(schema.toString()), schema, row);
    topic.send(new TestMessage(TestMessage.of(book("c", id, title)).headers(), null, value, null));
  }
}
