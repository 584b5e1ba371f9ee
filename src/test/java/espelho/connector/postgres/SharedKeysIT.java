package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.lab.kafka.TestMessage;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.source.kafka.format.MessageFormat;
import espelho.source.kafka.format.TestFormats;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Debezium's events for a table whose primary_key is {@code id}, and the source's key {@code own}.
 */
class SharedKeysIT {
  private static final String TABLE =
      "create table t (id int primary key, own int, note varchar(8) check (note <> 'bad')%s)";
  private static final long NEVER = Long.MIN_VALUE;

  private record Row(int id, int own, String note) {
    String json() {
      return "{'id':%s,'own':%s,'note':'%s'}".formatted(id, own, note);
    }
  }

  @TempDir Path folder;
  private ChangeFeeder feeder;
  private MessageFormat format;
  private long maxBytes = Long.MAX_VALUE;
  private Map<TableName, List<BlockedRows>> blocked = Map.of();

  @AfterEach
  void close() {
    feeder.close();
  }

  @ParameterizedTest
  @EnumSource(names = {"UPSERT", "SOFT_DELETE"})
  void rowsThatTradeKeysEndEqualToTheSourceInWhateverOrderTheirPartitionsAreRead(TableMode mode) {
    open(mode, 0);
    int commitsThatWaited = 0;
    for (int seed = 0; seed < 6; seed++) {
      Random random = new Random(seed);
      feeder.startOver("topic");
      Map<Integer, Row> source = new TreeMap<>();
      List<Deque<TestMessage>> partitions =
          Stream.<Deque<TestMessage>>generate(ArrayDeque::new).limit(1 + seed % 3).toList();
      for (int transaction = 0; transaction < 30; transaction++) {
        rearrange(source, partitions, random, "n" + transaction);
      }
      while (partitions.stream().anyMatch(partition -> !partition.isEmpty())) {
        Deque<TestMessage> partition = partitions.get(random.nextInt(partitions.size()));
        commit(
            Stream.generate(partition::poll)
                .limit(1 + random.nextInt(12))
                .filter(Objects::nonNull)
                .toArray(TestMessage[]::new));
        commitsThatWaited += blocked.size();
        if (random.nextInt(3) == 0) {
          // The producer pauses.
          endOfTopic();
        }
      }
      endOfTopic();

      assertThat(blocked).as("seed %d", seed).isEmpty();
      String active = mode == TableMode.SOFT_DELETE ? " where is_active" : "";
      assertThat(feeder.database.rows("select id, own, note from t" + active + " order by own"))
          .as("seed %d", seed)
          .isEqualTo(source.values().stream().map(r -> r.id + "|" + r.own + "|" + r.note).toList());
    }
    assertThat(commitsThatWaited).isPositive();
  }

  @Test
  void whereTheTopicEndsWithinASwapTheNewerRowTakesTheKey() {
    open(TableMode.UPSERT, 0);
    commit(event(null, new Row(1, 10, "a")), event(null, new Row(2, 20, "b")));

    commit(event(new Row(1, 10, "a"), new Row(2, 10, "a")));
    endOfTopic();
    assertThat(feeder.rows("*")).containsExactly("2|10|a");

    commit(event(new Row(2, 20, "b"), new Row(1, 20, "b")));
    assertThat(feeder.rows("*")).containsExactly("1|20|b", "2|10|a");
  }

  @Test
  void aDisplacedRowComesBackWholeWhenItsKeyIsFreed() {
    open(TableMode.UPSERT, 0);
    feeder.alter(
        "alter table t add seen money[], add twice int generated always as (own * 2) stored");
    commit(event(null, new Row(1, 10, "a")), event(null, new Row(2, 20, "b")));
    feeder.database.execute("update t set seen = '{1.5}' where id = 2");
    commit(event(new Row(1, 10, "a"), new Row(2, 10, "a")));
    endOfTopic();

    commit(event(new Row(2, 10, "a"), new Row(3, 10, "a")));

    assertThat(feeder.rows("id, own, note, seen::numeric[], twice"))
        .containsExactly("2|20|b|{1.50}|40", "3|10|a|NULL|20");
  }

  @Test
  void ofRowsThatShareAKeyForGoodTheLastStays() {
    open(TableMode.UPSERT, 0);

    commit(
        IntStream.of(5, 9, 7, 3, 6)
            .mapToObj(own -> event(null, new Row(1, own, "a")))
            .toArray(TestMessage[]::new));
    endOfTopic();

    assertThat(feeder.rows("*")).containsExactly("1|6|a");
  }

  @Test
  void anInactiveRowDoesNotReplaceAnotherThatIsActive() {
    open(TableMode.SOFT_DELETE, 0);
    commit(event(null, new Row(1, 10, "a")));

    commit(event(null, new Row(1, 20, "b")), event(new Row(1, 20, "b"), null));
    endOfTopic();

    assertThat(feeder.rows("id, own, is_active")).containsExactly("1|10|t");
  }

  @Test
  void aRowThatMayNotWaitIsRejectedAndReplacesNoOther() {
    open(TableMode.UPSERT, 0);
    commit(event(null, new Row(1, 10, "newer")));
    maxBytes = 1;

    TestReplica.assertFails(
        () -> commit(event(null, new Row(1, 20, "secret"))),
        EspelhoException.Kind.BAD_RECORD,
        "buffer_mb");
    assertThat(feeder.rows("*")).containsExactly("1|10|newer");
  }

  @Test
  void aReplayTellsRowsApartToo() {
    open(TableMode.UPSERT, 10);
    feeder.alter(
        "create function keep() returns trigger language plpgsql as 'begin raise exception using message = 1; end'; create trigger keep after delete on t for each row execute function keep()");
    commit(
        event(null, new Row(1, 10, "bad")),
        event(null, new Row(2, 20, "far too long")),
        event(null, new Row(3, 30, "c")));

    commit(
        event(null, new Row(1, 11, "a")),
        event(null, new Row(2, 21, "b")),
        event(new Row(3, 30, "c"), null));

    feeder.alter(
        "drop trigger keep on t; alter table t drop constraint t_note_check, alter note type text");

    assertThat(feeder.replay().kept()).hasSize(2);
    assertThat(feeder.rows("*")).containsExactly("1|11|a", "2|21|b");
  }

  @Test
  void aDeleteDoesNotGoByASourceKeyThatTheConnectorMayHaveFilledIn() {
    open(TableMode.UPSERT, 0);
    commit(event(null, new Row(1, 10, "a")));

    commit(
        TestFormats.message(
            "{'own':0,'id':1}",
            "{'op':'d','source':{'connector':'postgresql','schema':'%s','table':'t'},'before':{'id':1,'own':0}}"
                .formatted(ChangeFeeder.TABLE.schema())));

    assertThat(feeder.rows("*")).isEmpty();
  }

  @Test
  void aMessageKeyThatAnUpdateChangesIsNotTakenForTheSources() {
    open(TableMode.UPSERT, 0);
    commit(event(null, new Row(1, 10, "a")));

    commit(event(new Row(1, 10, "a"), new Row(1, 11, "b")));

    assertThat(feeder.rows("*")).containsExactly("1|11|b");
  }

  @Test
  void aConflictOnAnotherIndexIsStillAnError() {
    open(TableMode.UPSERT, 0);
    feeder.alter("create unique index on t (note)");
    commit(event(null, new Row(1, 10, "secret")), event(null, new Row(2, 20, "secret")));

    TestReplica.assertFails(this::endOfTopic, EspelhoException.Kind.BAD_RECORD, "t_note_idx");
  }

  @Test
  void rowsFromBeforeTheTargetHadTheSourcesKeyAreStillChanged() {
    open(TableMode.UPSERT, 0);
    feeder.database.execute("insert into t values (1, null, 'a'), (2, null, 'b')");

    commit(event(new Row(1, 10, "a"), null), event(new Row(2, 20, "b"), new Row(2, 20, "c")));

    assertThat(feeder.rows("*")).containsExactly("2|20|c");

    feeder.database.execute("update t set own = null");
    commit(event(new Row(2, 20, "c"), new Row(2, 20, "d")), event(null, new Row(2, 30, "e")));
    commit(event(new Row(2, 20, "d"), null));
    assertThat(feeder.rows("*")).containsExactly("2|30|e");
  }

  @Test
  void eventsWithAndWithoutTheSourcesKeyKeepTheirOrder() {
    open(TableMode.UPSERT, 0);
    Row first = new Row(1, 10, "a");
    Row second = new Row(2, 20, "b");

    commit(
        event(null, first),
        withoutKey(event(first, null)),
        withoutKey(event(null, second)),
        event(second, null));

    assertThat(feeder.rows("*")).isEmpty();
  }

  @Test
  void aDeadLetterIsOvertakenOnlyByItsOwnRow() {
    open(TableMode.UPSERT, 10);
    for (String note : List.of("bad", "far too long")) {
      for (boolean together : List.of(true, false)) {
        feeder.startOver("topic");
        feeder.database.execute("truncate espelho.dead_letters");
        Row rejected = new Row(1, 20, note);
        commit(event(null, new Row(1, 10, "a")));
        if (together) {
          commit(event(null, rejected), event(new Row(1, 10, "a"), null));
        } else {
          commit(event(null, rejected));
          commit(event(new Row(1, 10, "a"), null));
        }
        assertThat(feeder.deadLetters("state")).as(note + together).containsExactly("open");

        commit(event(rejected, null));
        assertThat(feeder.deadLetters("state")).as(note + together).containsExactly("overtaken");
      }
    }
  }

  /** One transaction: some rows get other keys, in any order, and some are deleted or inserted. */
  private static void rearrange(
      Map<Integer, Row> source, List<Deque<TestMessage>> partitions, Random random, String note) {
    List<Integer> owns = new ArrayList<>(IntStream.range(0, 8).boxed().toList());
    Collections.shuffle(owns, random);
    List<Integer> touched = owns.subList(0, 1 + random.nextInt(5));
    List<Integer> free = new ArrayList<>(IntStream.rangeClosed(1, 9).boxed().toList());
    source.values().stream()
        .filter(row -> !touched.contains(row.own))
        .forEach(row -> free.remove((Integer) row.id));
    Collections.shuffle(free, random);
    for (int own : touched) {
      Row passing = new Row(1 + random.nextInt(9), own, "passing");
      Row last = random.nextInt(5) == 0 ? null : new Row(free.remove(0), own, note);
      for (Row next : random.nextInt(4) == 0 ? new Row[] {passing, last} : new Row[] {last}) {
        Row before = next == null ? source.remove(own) : source.put(own, next);
        if (before != null || next != null) {
          partitions.get(own % partitions.size()).add(event(before, next));
        }
      }
    }
  }

  private static TestMessage event(Row before, Row after) {
    return TestFormats.message(
        "{'own':" + (after == null ? before : after).own + "}",
        "{'op':'%s','source':{'connector':'postgresql','schema':'%s','table':'t'},'before':%s,'after':%s}"
            .formatted(
                before == null ? "c" : after == null ? "d" : "u",
                ChangeFeeder.TABLE.schema(),
                before == null ? null : before.json(),
                after == null ? null : after.json()));
  }

  private static TestMessage withoutKey(TestMessage message) {
    return new TestMessage(List.of(), null, message.value(), null);
  }

  private void open(TableMode mode, int maxDeadLetters) {
    String own = mode == TableMode.SOFT_DELETE ? ", is_active bool, deleted_at timestamptz" : "";
    feeder =
        new ChangeFeeder(TABLE.formatted(own) + ChangeFeeder.CONTROL_SCHEMA, mode, maxDeadLetters);
    format =
        new TestFormats(folder)
            .open(
                "format: debezium",
                maxDeadLetters > 0 ? feeder.binding.withDeadLetters() : feeder.binding);
  }

  /** Applies the changes twice, as after a crash that left them in doubt. */
  private void commit(TestMessage... messages) {
    for (TestMessage message : messages) {
      KafkaOffset at = new KafkaOffset("erp", 0, feeder.offset++);
      format
          .read(new ConsumerRecord<>("erp", 0, at.offset(), message.key(), message.value()), at)
          .forEach(event -> feeder.add((Change) event));
    }
    List<List<Batch>> steps = List.of(feeder.fold());
    apply(steps, NEVER);
    blocked = apply(steps, NEVER);
  }

  private void endOfTopic() {
    blocked = apply(List.of(), 0);
    assertThat(blocked.values().stream().flatMap(List::stream)).allMatch(BlockedRows::isDisplaced);
  }

  private Map<TableName, List<BlockedRows>> apply(List<List<Batch>> steps, long overdueMillis) {
    BlockedRowWaitPolicy wait = new BlockedRowWaitPolicy(blocked, 0, overdueMillis, maxBytes);
    return feeder.target.apply(steps, wait, outcome -> Optional.empty()).blocked();
  }
}
