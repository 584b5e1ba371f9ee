package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows that conflict on a second unique index for a while. */
class BlockedRowsIT {
  private static final String TABLE =
      "create table t (id int primary key, code text unique, note text)";
  private static final long NEVER = Long.MIN_VALUE;

  private ChangeFeeder feeder;
  private Map<TableName, List<BlockedRows>> blocked = Map.of();
  private long maxBytes = Long.MAX_VALUE;

  @AfterEach
  void close() {
    feeder.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"unique", "unique deferrable", "unique deferrable initially deferred"})
  void partitionsThatAreReadInAnyOrderEndEqualToTheSource(String index) {
    feeder = new ChangeFeeder(TABLE.replace("unique", index), TableMode.UPSERT, 0);
    int waited = 0;
    for (int seed = 0; seed < 8; seed++) {
      Random random = new Random(seed);
      feeder.startOver("topic");
      Map<Integer, String[]> source = new TreeMap<>();
      List<Deque<String>> partitions =
          List.of(new ArrayDeque<>(), new ArrayDeque<>(), new ArrayDeque<>());
      for (int event = 0; event < 120; event++) {
        int id = random.nextInt(9);
        partitions.get(id % 3).add(change(source, id, random, event));
      }
      while (partitions.stream().anyMatch(partition -> !partition.isEmpty())) {
        Deque<String> partition = partitions.get(random.nextInt(3));
        commit(
            Stream.generate(partition::poll)
                .limit(1 + random.nextInt(8))
                .filter(Objects::nonNull)
                .toArray(String[]::new));
        waited += waiting();
      }

      assertThat(waiting()).as("seed %d", seed).isZero();
      assertThat(feeder.rows("*"))
          .as("seed %d", seed)
          .isEqualTo(
              source.entrySet().stream()
                  .map(row -> row.getKey() + "|" + String.join("|", row.getValue()))
                  .toList());
    }
    assertThat(waited).isPositive();
  }

  @Test
  void aCommitOfSeveralStepsCanBeAppliedTwice() {
    feeder = new ChangeFeeder(TABLE, TableMode.UPSERT, 0);
    List<List<Batch>> steps =
        List.of(feeder.fold("c id=1 code=a"), feeder.fold("u id=1 code=b", "c id=2 code=a"));

    PlainTargetWrites.apply(feeder.target, steps);
    PlainTargetWrites.apply(feeder.target, steps);

    assertThat(feeder.rows("id, code")).containsExactly("1|b", "2|a");
  }

  @Test
  void aWholeTableThatIsRenumberedDuringItsLoadWaitsAndGetsIn() {
    feeder = new ChangeFeeder(TABLE, TableMode.UPSERT, 0);
    commit(
        IntStream.range(0, 1200)
            .mapToObj(id -> "r id=" + id + " code=" + id % 600)
            .toArray(String[]::new));
    assertThat(waiting()).isEqualTo(600);

    commit(
        IntStream.range(0, 1200)
            .mapToObj(id -> "u id=" + id + " code=" + (id + 1))
            .toArray(String[]::new));

    assertThat(waiting()).isZero();
    assertThat(feeder.rows("count(*) filter (where code = (id + 1)::text)"))
        .containsExactly("1200");
  }

  @Test
  void aBlockedRowKeepsItsOldImageAndIsRejectedOnlyOnceOverdue() {
    feeder = new ChangeFeeder(TABLE, TableMode.UPSERT, 0);
    commit("c id=1 code=secret", "c id=2 code=b");
    commit("u id=2 code=secret");
    commit("u id=2 note=later");

    assertThat(feeder.rows("*")).containsExactly("1|secret|NULL", "2|b|NULL");
    TestReplica.assertFails(
        () -> apply(List.of(), Long.MAX_VALUE), EspelhoException.Kind.BAD_RECORD, "t_code_key");
  }

  @Test
  void moreRowsThanTheBoundAllowsStopTheJob() {
    feeder = new ChangeFeeder(TABLE, TableMode.UPSERT, 0);
    maxBytes = 50;
    commit("r id=1 code=secret", "r id=2 code=secret");

    TestReplica.assertFails(
        () -> commit("r id=3 code=secret", "r id=4 code=secret"),
        EspelhoException.Kind.BAD_RECORD,
        "t_code_key",
        "buffer_mb");
  }

  @ParameterizedTest
  @ValueSource(strings = {"d id=2", "t"})
  void underSoftDeleteABlockedRowThatIsDeletedArrivesInactive(String deletion) {
    feeder =
        new ChangeFeeder(
            "create table t (id int primary key, code text, is_active boolean, deleted_at timestamptz); create unique index on t (code) where is_active",
            TableMode.SOFT_DELETE,
            0);
    commit("c id=1 code=a");
    commit("c id=2 code=a");

    apply(List.of(feeder.fold(deletion)), NEVER);

    assertThat(waiting()).isZero();
    assertThat(feeder.rows("id, code, is_active, deleted_at is not null")).contains("2|a|f|t");
  }

  @Test
  void aBlockedRowBecomesADeadLetterBeforeALaterChangeToItDoes() {
    feeder =
        new ChangeFeeder(
            TABLE.replace("note text", "n int") + ChangeFeeder.CONTROL_SCHEMA,
            TableMode.UPSERT,
            10);
    commit("c id=1 code=a");
    commit("c id=2 code=a", "c id=3 code=a");
    assertThat(feeder.deadLetters("id")).isEmpty();

    commit("u id=2 n=many");
    assertThat(feeder.deadLetters("row_key::json ->> 'id', row_kind"))
        .containsExactly("2|UPSERT", "2|NULL");

    apply(List.of(), Long.MAX_VALUE);
    assertThat(waiting()).isZero();
    assertThat(feeder.deadLetters("id")).hasSize(3);
  }

  /** A change that the source, with the same index, would allow. Updates leave columns out. */
  private static String change(Map<Integer, String[]> source, int id, Random random, int event) {
    List<String> free =
        IntStream.range(0, 10)
            .mapToObj(String::valueOf)
            .filter(code -> source.values().stream().noneMatch(row -> row[0].equals(code)))
            .toList();
    String code = free.get(random.nextInt(free.size()));
    String[] row = source.get(id);
    if (row == null) {
      source.put(id, new String[] {code, "new"});
      return (random.nextBoolean() ? "r" : "c") + " id=" + id + " code=" + code + " note=new";
    }
    return switch (random.nextInt(5)) {
      case 0 -> {
        source.remove(id);
        yield "d id=" + id;
      }
      case 1 -> "u id=" + id + " note=" + (row[1] = "n" + event);
      default -> "u id=" + id + " code=" + (row[0] = code);
    };
  }

  /** Applies the changes twice, as after a crash that left them in doubt. */
  private void commit(String... events) {
    Map<Boolean, List<Batch>> isLoad =
        feeder.fold(events).stream()
            .collect(Collectors.partitioningBy(batch -> batch.kind() == Batch.Kind.LOAD));
    blocked =
        feeder
            .target
            .load(isLoad.get(true), new BlockedRowWaitPolicy(blocked, 0, NEVER, maxBytes))
            .blocked();
    Map<TableName, List<BlockedRows>> before = blocked;
    apply(List.of(isLoad.get(false)), NEVER);
    blocked = before;
    apply(List.of(isLoad.get(false)), NEVER);
  }

  private void apply(List<List<Batch>> steps, long overdueMillis) {
    blocked =
        feeder
            .target
            .apply(
                steps,
                new BlockedRowWaitPolicy(blocked, 0, overdueMillis, maxBytes),
                outcome -> Optional.empty())
            .blocked();
  }

  private int waiting() {
    return blocked.values().stream()
        .flatMap(List::stream)
        .mapToInt(rows -> rows.batch().rows())
        .sum();
  }
}
