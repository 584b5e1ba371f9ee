package espelho.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class PackedPositionsTest {
  private static final List<SourcePosition> EXTREMES =
      List.of(
          new KafkaOffset("a", 0, 0),
          SourcePosition.SNAPSHOT,
          new Lsn(0xffff_ffffL, 0xffff_ffff_ffffL),
          new KafkaOffset("b", Integer.MAX_VALUE, Long.MAX_VALUE),
          new Lsn(0, 0),
          new KafkaOffset("a", 3, 1L << 40));

  @Test
  void everyKindOfPositionComesBackAsItWas() {
    PackedPositions origins = new PackedPositions(0);
    origins.addAll(EXTREMES);

    assertThat(origins).isEqualTo(EXTREMES);
  }

  @Test
  void aSnapshotOutlivesChangesToItsList() {
    PackedPositions origins = new PackedPositions(1);
    origins.addAll(EXTREMES);
    List<SourcePosition> snapshot = origins.snapshot();
    origins.set(0, new KafkaOffset("c", 1, 2));
    origins.clear();
    origins.add(SourcePosition.SNAPSHOT);

    assertThat(snapshot).isEqualTo(EXTREMES);
    assertThat(origins).containsExactly(SourcePosition.SNAPSHOT);
  }
}
