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
    PackedPositions packedPositions = new PackedPositions(0);
    packedPositions.addAll(EXTREMES);

    assertThat(packedPositions).isEqualTo(EXTREMES);
  }

  @Test
  void aSnapshotOutlivesChangesToItsList() {
    PackedPositions packedPositions = new PackedPositions(1);
    packedPositions.addAll(EXTREMES);
    List<SourcePosition> snapshot = packedPositions.immutableCopy();
    packedPositions.set(0, new KafkaOffset("c", 1, 2));
    packedPositions.clear();
    packedPositions.add(SourcePosition.SNAPSHOT);

    assertThat(snapshot).isEqualTo(EXTREMES);
    assertThat(packedPositions).containsExactly(SourcePosition.SNAPSHOT);
  }
}
