package espelho.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.HistoryPosition;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BlockFolderTest {
  private static final TableName SOFT = new TableName("soft", "item");
  private static final TableName HISTORY = new TableName("history", "item");

  /** They have one name, so that their keys compete for the same slots. */
  private static final List<TableName> TABLES = List.of(IntRows.TABLE, SOFT, HISTORY);

  private static final Set<TableName> FOLDED = Set.of(IntRows.TABLE, SOFT);

  private final BlockFolder folder = new BlockFolder(FOLDED);

  @Test
  void foldedBlocksMakeTheSameBatchesCountsAndFailures() {
    int added = 0;
    int sent = 0;
    for (int seed = 0; seed < 1000; seed++) {
      Random random = new Random(seed);
      int maxDeadLetters = random.nextBoolean() ? 1000 : 1 + random.nextInt(3);
      Buffers direct = new Buffers(maxDeadLetters);
      Buffers folded = new Buffers(maxDeadLetters);
      int keys = 1 + random.nextInt(4);
      int offset = 0;
      for (int blocks = 1 + random.nextInt(4); blocks > 0; blocks--) {
        for (int left = random.nextInt(80); left > 0; left--) {
          Change change = randomChange(random, keys, position(offset++));
          direct.add(change);
          folder.add(change);
          added++;
        }
        for (List<Change> block : folder.drain().values()) {
          block.forEach(folded::add);
          sent += block.size();
        }
        if (random.nextInt(4) == 0) {
          TableName table = TABLES.get(random.nextInt(TABLES.size()));
          direct.of(table).truncate(position(offset));
          folded.of(table).truncate(position(offset++));
        }
      }
      assertThat(folded.finish()).as("seed %d", seed).isEqualTo(direct.finish());
    }
    assertThat(added - sent).as("changes folded").isGreaterThan(1000);
  }

  @Test
  void keysThatShareSlotsKeepTheirLastRows() {
    int keys = 20_000;
    for (int offset = 0; offset < 3 * keys; offset++) {
      folder.add(IntRows.change(Op.UPDATE, offset % keys, Map.of("a", offset), position(offset)));
    }

    Map<RowKey, Change> last = new TreeMap<>();
    folder.drain().values().forEach(block -> block.forEach(row -> last.put(row.key(), row)));
    assertThat(last.values().stream().map(row -> IntRows.row(row).get("a")).toList())
        .isEqualTo(IntStream.range(2 * keys, 3 * keys).boxed().toList());
  }

  @Test
  void anInsertThatIsUpdatedStaysAnInsert() {
    folder.add(IntRows.change(Op.CREATE, 1, Map.of("a", 1), position(0)));
    folder.add(IntRows.change(Op.UPDATE, 1, Map.of("a", 2), position(1)));

    assertThat(folder.drain().get(IntRows.TABLE))
        .map(change -> change.op() + " " + IntRows.row(change))
        .containsExactly("CREATE {a=2, id=1}");
  }

  @Test
  void onlyTheChangesHeldAreWeighed() {
    Change change = IntRows.change(Op.UPDATE, 1, Map.of(), position(0));
    IntStream.range(0, 3).forEach(times -> folder.add(change));
    assertThat(folder.bytes()).isEqualTo(change.weight());
    assertThat(folder.foldsMost()).isTrue();

    folder.drain();
    assertThat(folder.bytes()).isZero();
    assertThat(folder.foldsMost()).isFalse();
  }

  private static KafkaOffset position(int offset) {
    return new KafkaOffset("erp", 0, offset);
  }

  /** Mostly whole writes, among partial rows, deletes, load rows, dead letters and shared keys. */
  private static Change randomChange(Random random, int keys, KafkaOffset position) {
    TableName table = TABLES.get(random.nextInt(TABLES.size()));
    Op op = random.nextInt(3) > 0 ? Op.UPDATE : Op.values()[random.nextInt(Op.values().length)];
    Map<String, Integer> values = new HashMap<>();
    for (String column : List.of("a", "b")) {
      if (op != Op.DELETE && random.nextInt(8) > 0) {
        values.put(column, random.nextInt());
      }
    }
    Change row = IntRows.change(table, op, random.nextInt(keys), values, position);
    if (random.nextInt(8) == 0) {
      List<String> columns = List.copyOf(values.keySet());
      return new DeadLetter(
              op, "Why.", "{}", values.toString(), columns, DeadLetter.Status.WHOLE, "", 0)
          .asChange(table, row.key(), position);
    }
    byte[] fullKey = Arrays.copyOf(row.key().bytes(), Integer.BYTES + 1);
    fullKey[Integer.BYTES] = (byte) random.nextInt(2);
    return new Change(
        table,
        op,
        row.key(),
        row.shape(),
        row.tuple(),
        position,
        1 + position.offset(),
        random.nextInt(2),
        random.nextInt(2),
        random.nextInt(6) == 0 ? new RowKey(fullKey) : null);
  }

  /** The tables' change buffers for one checkpoint, and all that comes of them. */
  private static final class Buffers {
    private static final Clock CLOCK = Clock.fixed(Instant.EPOCH, ZoneOffset.UTC);

    private final ChangeBufferFactory factory;
    private final Map<TableName, ChangeBuffer> buffers = new HashMap<>();
    private final Map<TableName, List<Object>> outcomes = new HashMap<>();
    private final Map<TableName, String> failures = new HashMap<>();

    Buffers(int maxDeadLetters) {
      factory =
          new ChangeBufferFactory(
              3,
              maxDeadLetters,
              Map.of(
                  SOFT, new ChangeBufferFactory.Table(TableMode.SOFT_DELETE, Map.of()),
                  HISTORY,
                      new ChangeBufferFactory.Table(
                          TableMode.HISTORY, Map.of("erp", HistoryPosition.logId("erp")))));
    }

    ChangeBuffer of(TableName table) {
      return buffers.computeIfAbsent(table, first -> factory.newBuffer(table, CLOCK, this::record));
    }

    void add(Change change) {
      try {
        of(change.table()).add(change);
      } catch (EspelhoException tooManyDeadLetters) {
        failures.putIfAbsent(change.table(), change.position().toString());
      }
    }

    List<Object> finish() {
      TABLES.forEach(table -> record(table, of(table).finish()));
      return List.of(outcomes, failures);
    }

    private void record(Batch batch) {
      record(
          batch.table(),
          List.of(
              batch.kind(),
              batch.shape(),
              Arrays.toString(batch.tuples()),
              List.copyOf(batch.positions())));
    }

    private void record(TableName table, Object outcome) {
      outcomes.computeIfAbsent(table, first -> new ArrayList<>()).add(outcome);
    }
  }
}
