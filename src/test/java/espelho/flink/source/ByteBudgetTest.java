package espelho.flink.source;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ByteBudgetTest {

  private final ByteBudget budget = new ByteBudget(100);

  @Test
  void aBarrierGivesOneMoreBudgetAndOnlyCompletionGivesAThird() {
    budget.spend(100);
    assertThat(budget.isSpent()).isTrue();

    budget.barrier(1);
    assertThat(budget.isSpent()).isFalse();

    budget.spend(100);
    budget.barrier(2);
    budget.barrier(3);
    assertThat(budget.isSpent()).isTrue();

    budget.checkpointComplete(1);
    assertThat(budget.isSpent()).isFalse();
  }

  @Test
  void aCompletionCoversEarlierCheckpointsThatSentNone() {
    budget.spend(500);
    budget.barrier(1);
    budget.barrier(2);

    budget.checkpointComplete(2);

    assertThat(budget.isSpent()).isFalse();
  }
}
