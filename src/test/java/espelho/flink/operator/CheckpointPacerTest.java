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
      pacer.onBytesRead(3 * MIB);
      pacer.barrierPassed();
      pacer.commitStarted();
      pacer.commitEnded();
    }
    assertThat(requests).isZero();
    assertThat(timers).isEmpty();
  }

  @Test
  void anIdleTargetAsksOnceForEachBarrier() {
    pacer.onBytesRead(5 * MIB);
    pacer.onBytesRead(50 * MIB);
    assertThat(requests).isEqualTo(1);
  }

  @Test
  void rowsGatherWhileTheTargetIsBusy() {
    pacer.barrierPassed();
    pacer.onBytesRead(5 * MIB);
    pacer.commitStarted();
    pacer.onBytesRead(5 * MIB);
    assertThat(requests).isZero();
    pacer.commitEnded();
    assertThat(requests).isEqualTo(1);
  }

  @Test
  void aCheckpointThatWaitsForTheCommitIsNotAskedForAgain() {
    pacer.commitStarted();
    pacer.onBytesRead(5 * MIB);
    pacer.barrierArrived();
    pacer.commitEnded();
    assertThat(requests).isZero();
  }

  @Test
  void theEndOfABacklogDoesNotWaitForTheInterval() {
    pacer.onBytesRead(5 * MIB);
    pacer.barrierPassed();
    pacer.commitStarted();
    pacer.onBytesRead(1);
    pacer.commitEnded();
    timers.remove().run();
    assertThat(requests).isEqualTo(2);
  }

  @Test
  void aBacklogOutlastsOnlyAFewSmallCheckpoints() {
    pacer.onBytesRead(5 * MIB);
    for (int checkpoint = 0; checkpoint < 10; checkpoint++) {
      pacer.barrierPassed();
      pacer.commitStarted();
      pacer.commitEnded();
      pacer.onBytesRead(1);
      while (!timers.isEmpty()) {
        timers.remove().run();
      }
    }

    assertThat(requests).isEqualTo(1 + 3);
  }

  @Test
  void changesThatFoldAwayGatherUntilReadingPauses() {
    pacer.onBytesRead(5 * MIB);
    pacer.onBytesBatched(MIB / 8);
    pacer.barrierPassed();
    pacer.commitStarted();
    pacer.commitEnded();
    pacer.onBytesRead(5 * MIB);
    pacer.onBytesRead(5 * MIB);
    timers.remove().run();
    assertThat(requests).isEqualTo(1);
    timers.remove().run();
    assertThat(requests).isEqualTo(2);
    assertThat(timers).isEmpty();
  }

  @Test
  void changesThatAllReachTheTargetDoNotWaitForAPause() {
    pacer.onBytesRead(5 * MIB);
    pacer.onBytesBatched(5 * MIB);
    pacer.barrierPassed();
    pacer.commitStarted();
    pacer.commitEnded();
    pacer.onBytesRead(5 * MIB);
    assertThat(requests).isEqualTo(2);
  }

  @Test
  void aSpentBudgetDoesNotWaitForTheTarget() {
    pacer.commitStarted();
    pacer.onBytesRead(32 * MIB);
    assertThat(requests).isEqualTo(1);
  }
}
