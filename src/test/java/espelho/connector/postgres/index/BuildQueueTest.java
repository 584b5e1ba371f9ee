package espelho.connector.postgres.index;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class BuildQueueTest {
  private static final TableName ITEM = new TableName("dbo", "item");
  private static final Set<TableName> ITEMS = Set.of(ITEM);
  private static final long NONE_OVERDUE = Long.MIN_VALUE;
  private static final EspelhoException DUPLICATE =
      new EspelhoException(Kind.BAD_RECORD, "duplicate");

  private long now;
  private final BuildQueue queue = new BuildQueue(() -> now);

  @Test
  void aLoadsOwnRowsDoNotMakeItsTableBusy() {
    add(1, ITEM);
    add(2, ITEM);
    queue.afterCommit(Set.of(), now, NONE_OVERDUE);
    assertThat(queue.hasWork()).isFalse();

    write();

    assertThat(List.of(take(), take())).noneMatch(attempt -> attempt.concurrently);
  }

  @Test
  void aWriteEndsPlainBuildsWhichThenTakeTurnsUntilTheTableIsQuiet() {
    add(1, ITEM);
    add(2, ITEM);
    commit(NONE_OVERDUE);
    List<BuildQueue.Attempt> plain = List.of(take(), take());

    assertThat(write()).isEqualTo(plain);
    assertThat(queue.end(plain.get(0), new EspelhoException(Kind.TRANSIENT, "ended"))).isFalse();
    assertThat(queue.hasWork()).isFalse();
    queue.end(plain.get(1), new EspelhoException(Kind.TRANSIENT, "ended"));
    BuildQueue.Attempt concurrent = take();
    assertThat(concurrent.concurrently).isTrue();
    assertThat(write()).isEmpty();

    now += 60_000;
    assertThat(queue.hasWork()).isFalse();
    queue.end(concurrent, null);
    assertThat(take().concurrently).isFalse();
  }

  @Test
  void anAlterEndsAConcurrentBuildTooAndNoneStartsDuringIt() {
    add(1, ITEM);
    commit(NONE_OVERDUE);
    write();
    BuildQueue.Attempt concurrent = take();

    assertThat(queue.giveWay(ITEMS, true)).containsExactly(concurrent);
    queue.end(concurrent, new EspelhoException(Kind.TRANSIENT, "ended"));

    assertThat(queue.hasWork()).isFalse();
    commit(NONE_OVERDUE);
    assertThat(queue.hasWork()).isTrue();
  }

  @Test
  void aDuplicateIsTriedAgainOnlyAfterAWriteAndIsFinalOnlyOnceOverdue() {
    add(1, ITEM);
    commit(NONE_OVERDUE);
    fail(DUPLICATE);
    long since = now;
    assertThat(commit(NONE_OVERDUE)).isEqualTo(Map.of(ITEM, since));
    assertThat(queue.hasWork()).isFalse();
    assertThat(queue.finalFailures()).isEmpty();

    write();
    commit(since);
    assertThat(queue.finalFailures()).isEmpty();
    fail(DUPLICATE);

    assertThat(queue.finalFailures()).containsExactly(DUPLICATE);
  }

  @Test
  void aBusyTablesDuplicateIsFinalAfterThreeOverdueAttempts() {
    add(1, ITEM);
    commit(NONE_OVERDUE);
    for (int attempt = 0; attempt < 4; attempt++) {
      assertThat(queue.finalFailures()).isEmpty();
      fail(DUPLICATE);
      write();
      commit(now);
    }

    assertThat(queue.finalFailures()).containsExactly(DUPLICATE);
  }

  @Test
  void aTransientFailureIsNotRetriedForever() {
    EspelhoException full = new EspelhoException(Kind.TRANSIENT, "the disk is full");
    add(1, ITEM);
    commit(NONE_OVERDUE);
    for (int attempt = 0; attempt < 9; attempt++) {
      assertThat(queue.finalFailures()).isEmpty();
      fail(full);
    }

    assertThat(queue.finalFailures()).containsExactly(full);
  }

  @Test
  void anUnmappedTableIsBuiltConcurrentlyAndItsFailureWaitsForTheOtherBuilds() {
    add(1, null);
    add(2, null);
    commit(NONE_OVERDUE);
    fail(DUPLICATE);
    BuildQueue.Attempt other = take();
    assertThat(other.concurrently).isTrue();
    assertThat(queue.finalFailures()).isEmpty();

    queue.end(other, null);

    assertThat(queue.finalFailures()).containsExactly(DUPLICATE);
    assertThat(queue.missing()).isEqualTo(Map.of(ITEM, List.of("index1")));
  }

  private void add(long id, TableName source) {
    IndexDefinition index = new IndexDefinition("index" + id, true, "", "", "", List.of(), false);
    queue.add(new DroppedIndex(id, index, "", ITEM, 7, ITEM), source);
  }

  private List<BuildQueue.Attempt> write() {
    List<BuildQueue.Attempt> inTheWay = queue.giveWay(ITEMS, false);
    commit(NONE_OVERDUE);
    return inTheWay;
  }

  private Map<TableName, Long> commit(long overdueMillis) {
    return queue.afterCommit(ITEMS, now, overdueMillis);
  }

  private BuildQueue.Attempt take() {
    return queue.take(0).orElseThrow();
  }

  /** Fails the next attempt, and lets its pause go by. */
  private void fail(EspelhoException failure) {
    queue.end(take(), failure);
    now += 600_000;
  }
}
