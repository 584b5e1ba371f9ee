package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Change;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.ModelTable;
import espelho.model.Op;
import espelho.model.RandomChanges;
import espelho.model.SourceEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A topic whose keys are spread over its partitions. With one partition it also truncates. */
final class SimulatedTopic implements SimulatedSource<List<Integer>> {

  private final Random random;
  private final RandomChanges changes;
  private final List<Partition> partitions;

  private static final class Partition {
    private final List<SourceEvent> messages = new ArrayList<>();
    private final List<ModelTable> states = new ArrayList<>(List.of(new ModelTable()));
    private int covered;
    private int shown;
  }

  SimulatedTopic(Random random) {
    this.random = random;
    changes = new RandomChanges(random);
    partitions = Stream.generate(Partition::new).limit(1 + random.nextInt(3)).toList();
  }

  @Override
  public boolean loadsInChunks() {
    return false;
  }

  @Override
  public List<Integer> start(LogPositions resuming) {
    return Collections.nCopies(partitions.size(), 0);
  }

  @Override
  public LogPositions end() {
    return LogPositions.of(
        IntStream.range(0, partitions.size())
            .mapToObj(
                index -> new KafkaOffset("erp", index, partitions.get(index).messages.size() - 1))
            .filter(offset -> offset.offset() >= 0)
            .toList());
  }

  @Override
  public void change() {
    int id = random.nextInt(12);
    Partition partition = partitions.get(id % partitions.size());
    KafkaOffset offset = new KafkaOffset("erp", id % partitions.size(), partition.messages.size());
    boolean truncate = partitions.size() == 1 && random.nextInt(40) == 0;
    SourceEvent event =
        truncate ? new SourceEvent.Truncated(IntRows.TABLE, offset) : next(id, offset);
    ModelTable state = partition.states.get(partition.messages.size()).copy();
    state.apply(event);
    partition.messages.add(event);
    partition.states.add(state);
  }

  @Override
  public List<Integer> read(List<Integer> cursor, Consumer<SourceEvent> out) {
    int first = random.nextInt(partitions.size());
    for (int i = 0; i < partitions.size(); i++) {
      int index = (first + i) % partitions.size();
      if (cursor.get(index) < partitions.get(index).messages.size()) {
        out.accept(partitions.get(index).messages.get(cursor.get(index)));
        List<Integer> next = new ArrayList<>(cursor);
        next.set(index, cursor.get(index) + 1);
        return next;
      }
    }
    return cursor;
  }

  @Override
  public void covered(List<Integer> cursor) {
    for (int index = 0; index < partitions.size(); index++) {
      partitions.get(index).covered = Math.max(partitions.get(index).covered, cursor.get(index));
    }
  }

  @Override
  public void checkVisible(ModelTable target) {
    for (Partition partition : partitions) {
      ModelTable share = target.copy();
      share
          .rows()
          .keySet()
          .removeIf(id -> Math.floorMod(id, partitions.size()) != partitions.indexOf(partition));
      int ahead = partition.states.subList(partition.shown, partition.covered + 1).indexOf(share);
      assertThat(ahead).as("a covered state, no older than the last one shown").isNotNegative();
      partition.shown += ahead;
    }
  }

  @Override
  public ModelTable truth() {
    ModelTable all = new ModelTable();
    partitions.forEach(
        partition -> all.rows().putAll(partition.states.get(partition.messages.size()).rows()));
    return all;
  }

  @Override
  public void forgetShown() {
    partitions.forEach(partition -> partition.shown = 0);
  }

  private Change next(int id, KafkaOffset offset) {
    return SimulatedUniqueIndex.freeValue(truth(), random)
        .filter(value -> random.nextBoolean())
        .map(
            value ->
                IntRows.change(
                    Op.UPDATE, id, Map.of("a", (int) offset.offset(), "b", value), offset))
        .orElseGet(() -> changes.next(id, offset));
  }
}
