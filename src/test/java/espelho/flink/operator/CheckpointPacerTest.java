package espelho.flink.operator;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class CheckpointPacerTest {
  private static final long MIB = 1 << 20;

  private int requests;
  private final Queue<Runnable> timers = new ArrayDeque<>();
  private final CheckpointPacer pacer =
      new CheckpointPacer(32 * MIB, () -> requests++, (delay, task) -> timers.add(task));

  @Test
  void aTrickleKeepsToTheInterval() {
    for (int checkpoint = 0; checkpoint < 10; checkpoint++) {
      pacer.read(3 * MIB);
      pacer.barrier();
      pacer.commitStarted();
      pacer.commitEnded();
    }
    assertThat(requests).isZero();
    assertThat(timers).isEmpty();
  }

  @Test
  void anIdleTargetAsksOnceForEachBarrier() {
    pacer.read(5 * MIB);
    pacer.read(50 * MIB);
    assertThat(requests).isEqualTo(1);
  }

  @Test
  void rowsGatherWhileTheTargetIsBusy() {
    pacer.barrier();
    pacer.read(5 * MIB);
    pacer.commitStarted();
    pacer.read(5 * MIB);
    assertThat(requests).isZero();
    pacer.commitEnded();
    assertThat(requests).isEqualTo(1);
  }

  @Test
  void aCheckpointThatWaitsForTheCommitIsNotAskedForAgain() {
    pacer.commitStarted();
    pacer.read(5 * MIB);
    pacer.barrierArrived();
    pacer.commitEnded();
    assertThat(requests).isZero();
  }

  @Test
  void theEndOfABacklogDoesNotWaitForTheInterval() {
    pacer.read(5 * MIB);
    pacer.barrier();
    pacer.commitStarted();
    pacer.read(1);
    pacer.commitEnded();
    timers.remove().run();
    assertThat(requests).isEqualTo(2);
  }

  @Test
  void changesThatFoldAwayGatherUntilReadingPauses() {
    pacer.read(5 * MIB);
    pacer.folded(MIB / 8);
    pacer.barrier();
    pacer.commitStarted();
    pacer.commitEnded();
    pacer.read(5 * MIB);
    pacer.read(5 * MIB);
    timers.remove().run();
    assertThat(requests).isEqualTo(1);
    timers.remove().run();
    assertThat(requests).isEqualTo(2);
    assertThat(timers).isEmpty();
  }

  @Test
  void changesThatAllReachTheTargetDoNotWaitForAPause() {
    pacer.read(5 * MIB);
    pacer.folded(5 * MIB);
    pacer.barrier();
    pacer.commitStarted();
    pacer.commitEnded();
    pacer.read(5 * MIB);
    assertThat(requests).isEqualTo(2);
  }

  @Test
  void aSpentBudgetDoesNotWaitForTheTarget() {
    pacer.commitStarted();
    pacer.read(32 * MIB);
    assertThat(requests).isEqualTo(1);
  }
}
