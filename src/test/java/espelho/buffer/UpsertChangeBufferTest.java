package espelho.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.ModelTable;
import espelho.model.Op;
import espelho.model.RandomChanges;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class UpsertChangeBufferTest {

  private static final SourcePosition ANYWHERE = new KafkaOffset("t", 0, 0);

  private final List<Batch> batches = new ArrayList<>();
  private final UpsertChangeBuffer buffer = new UpsertChangeBuffer(IntRows.TABLE, 3, batches::add);

  @Test
  void reducedBatchesDoWhatTheChangesWouldOneByOne() {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed);
      RandomChanges changes = new RandomChanges(random);
      ModelTable oneByOne = new ModelTable();
      ModelTable reduced = new ModelTable();
      for (int checkpoint = 0; checkpoint < 4; checkpoint++) {
        List<Batch> emitted = new ArrayList<>();
        UpsertChangeBuffer fresh = new UpsertChangeBuffer(IntRows.TABLE, 3, emitted::add);
        for (int left = random.nextInt(30); left > 0; left--) {
          Change change = changes.next(random.nextInt(10), ANYWHERE);
          oneByOne.apply(change);
          fresh.add(change);
        }
        fresh.finish();
        reduced.apply(emitted);

        assertThat(reduced).as("seed %d", seed).isEqualTo(oneByOne);
        assertThat(emitted).allMatch(batch -> batch.rows() <= 3);
        assertThat(
                emitted.stream()
                    .flatMap(
                        batch ->
                            IntRows.rows(batch).stream()
                                .map(row -> batch.kind() + " " + row.get("id"))))
            .doesNotHaveDuplicates();
      }
    }
  }

  @Test
  void aRepeatedLoadRowIsIgnoredAndCounted() {
    buffer.add(IntRows.change(Op.READ, 1, Map.of("a", 1), ANYWHERE));
    buffer.add(IntRows.change(Op.READ, 1, Map.of("a", 2), ANYWHERE));

    assertThat(buffer.finish()).isEqualTo(new SkippedCounts(1, 0, 0));
    assertThat(batches).flatMap(IntRows::rows).containsExactly(Map.of("id", 1, "a", 1));
  }

  @Test
  void nothingFromBeforeATruncateComesBack() {
    buffer.add(IntRows.change(Op.DELETE, 1, Map.of(), ANYWHERE));
    buffer.add(IntRows.change(Op.UPDATE, 2, Map.of("a", 1), ANYWHERE));
    buffer.truncate(ANYWHERE);
    buffer.add(IntRows.change(Op.CREATE, 3, Map.of("b", 2), ANYWHERE));
    buffer.add(IntRows.change(Op.CREATE, 4, Map.of("b", 3), ANYWHERE));
    buffer.finish();

    assertThat(batches).map(Batch::kind).containsExactly(Batch.Kind.CLEAR, Batch.Kind.UPSERT);
    assertThat(IntRows.rows(batches.get(1)))
        .containsExactly(Map.of("id", 3, "b", 2), Map.of("id", 4, "b", 3));
  }

  @Test
  void manyInsertsLeaveLastInBatchesOfTheirOwn() {
    UpsertChangeBuffer large = new UpsertChangeBuffer(IntRows.TABLE, 10_000, batches::add);
    large.add(IntRows.change(Op.UPDATE, 1, Map.of("a", 0), ANYWHERE));
    large.add(IntRows.change(Op.READ, 2, Map.of("a", 0), ANYWHERE));
    large.add(IntRows.change(Op.DELETE, 3, Map.of(), ANYWHERE));
    for (int id = 0; id < Batch.MIN_NEW_ROWS + 2; id++) {
      large.add(IntRows.change(Op.CREATE, id, Map.of("a", 1), ANYWHERE));
    }
    large.add(IntRows.change(Op.UPDATE, 0, Map.of("a", 2), ANYWHERE));
    large.finish();

    assertThat(batches)
        .map(batch -> batch.kind() + " " + batch.rows() + " " + batch.presumedNew())
        .containsExactly("LOAD 1 false", "DELETE 1 false", "UPSERT 2 false", "UPSERT 1000 true");
    assertThat(IntRows.rows(batches.get(3)))
        .startsWith(Map.of("id", 0, "a", 2), Map.of("id", 3, "a", 1));
  }

  @Test
  void changesLeaveInKeyOrder() {
    Stream.of(300, 17, 70_000, 2)
        .forEach(id -> buffer.add(IntRows.change(Op.UPDATE, id, Map.of(), ANYWHERE)));
    buffer.finish();

    assertThat(batches)
        .flatMap(IntRows::rows)
        .map(row -> row.get("id"))
        .containsExactly(2, 17, 300, 70_000);
  }
}
