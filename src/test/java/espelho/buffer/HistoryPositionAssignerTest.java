package espelho.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.SourcePosition;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HistoryPositionAssignerTest {

  @Test
  void anotherReadersBlockDoesNotChangeTheNumbersWithinAMessage() {
    SourcePosition message = new KafkaOffset("a", 0, 7);
    assertUndisturbed(message, new KafkaOffset("a", 1, 7));
    assertUndisturbed(message, new KafkaOffset("b", 0, 7));
    assertUndisturbed(new Lsn(1, 1), SourcePosition.SNAPSHOT);
  }

  private static void assertUndisturbed(SourcePosition own, SourcePosition other) {
    assertThat(numbered(own, other, own))
        .doesNotHaveDuplicates()
        .containsSubsequence(numbered(own, own));
  }

  private static List<String> numbered(SourcePosition... events) {
    HistoryPositionAssigner positions =
        new HistoryPositionAssigner(Map.of("a", "1", "b", "2", Lsn.LOG, "3"));
    return Stream.of(events)
        .map(position -> positions.next(IntRows.change(Op.UPDATE, 1, Map.of(), position)))
        .toList();
  }
}
