package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.source.kafka.format.TestFormats;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Debezium's rows are keyed by {@code id}, and the targets by {@code seat}. */
class SwappedKeysIT {
  private static final int ROWS = 300;
  private static final List<String> TABLES = List.of("whole", "narrow", "log");

  private final TestTopic topic = KafkaBroker.shared().createTopic(1);

  @Test
  void noRowIsLostWhenARunEndsWithinAStatementThatRotatesTheKeys(@TempDir Path folder) {
    TestDatabase target =
        PostgresServer.shared()
            .createDatabase(
                """
                create table whole (seat int primary key, id int, name text);
                create table narrow (seat int primary key, name text);
                create table log (seat int, id int, name text,
                  _op text, _position text primary key, _changed_at timestamptz);
                """);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .source("format", "debezium")
            .to(target);
    TABLES.forEach(table -> pipeline.table("public." + table, "seat", table));
    pipeline.tableSetting("public.log", "mode", "history");
    send(1, ROWS, "c");
    // The first row takes the key of the last, whose own event comes only in the second run.
    send(1, ROWS / 2, "u");
    RunningCommand.catchUp(pipeline).assertDone("INCOMPLETE: 150 rows");
    assertThat(RunningCommand.start("status", pipeline.write()).end().output())
        .contains("the same primary_key: 150");

    send(ROWS / 2 + 1, ROWS, "u");
    RunningCommand.catchUp(pipeline).assertDone();
    assertThat(RunningCommand.start("status", pipeline.write()).end().output())
        .doesNotContain("INCOMPLETE");

    List<String> expected =
        IntStream.rangeClosed(1, ROWS).mapToObj(seat -> seat + "|" + moved(seat)).toList();
    assertThat(target.rows("select seat, name from whole order by 1")).isEqualTo(expected);
    assertThat(target.rows("select seat, name from narrow order by 1")).isEqualTo(expected);
    assertThat(target.rows("select _op, id from log where seat = " + ROWS + " order by _position"))
        .containsExactly("c|" + ROWS, "c|1", "d|" + ROWS);
  }

  private static int moved(int seat) {
    return ROWS + 1 - seat;
  }

  private void send(int from, int to, String op) {
    String row = "{'id':%1$s,'seat':%2$s,'name':'%1$s'}";
    String event =
        "{'op':'%s','source':{'connector':'postgresql','schema':'public','table':'%s','txId':%s},'before':%s,'after':%s}";
    boolean insert = op.equals("c");
    topic.sendAll(
        IntStream.rangeClosed(from, to)
            .boxed()
            .<TestMessage>mapMulti(
                (id, out) ->
                    TABLES.forEach(
                        table ->
                            out.accept(
                                TestFormats.message(
                                    "{'id':" + id + "}",
                                    event.formatted(
                                        op,
                                        table,
                                        insert ? 700 : 701,
                                        insert ? null : row.formatted(id, id),
                                        row.formatted(id, insert ? id : moved(id))))))));
  }
}
