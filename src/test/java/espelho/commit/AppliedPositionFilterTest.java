package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AppliedPositionFilterTest {
  private final Random random = new Random(3);

  @Test
  void itAnswersAsPositionsDo() {
    for (int round = 0; round < 2000; round++) {
      LogPositions reached =
          LogPositions.of(Stream.generate(this::anyOffset).limit(round % 9).toList());
      KafkaOffset position = anyOffset();

      assertThat(new AppliedPositionFilter(reached).covers(position))
          .as("%s within %s", position, reached)
          .isEqualTo(reached.covers(position));
    }
  }

  private KafkaOffset anyOffset() {
    return new KafkaOffset("t" + random.nextInt(2), random.nextInt(12), random.nextInt(3));
  }
}
