package espelho.flink.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.StreamMessage;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.Op;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.junit.jupiter.api.Test;

/** Calls the reader as Flink's SourceOperator does, over a source that never runs dry. */
class BudgetedReaderTest {

  private static final TableName ITEM = IntRows.TABLE;
  private static final TableName SILENT = new TableName("dbo", "silent");
  private static final int ROWS_PER_BUDGET = 10;

  private Set<TableName> folded = Set.of();
  private final EndlessReader source = new EndlessReader();
  private final Downstream downstream = new Downstream();
  private BudgetedReader<SourceSplit> reader = withBudgetOf(ROWS_PER_BUDGET);

  @Test
  void everyTableIsAnnouncedOnceAndBeforeAnyRow() throws Exception {
    reader.pollNext(downstream);
    reader.snapshotState(1);
    reader.pollNext(downstream);

    List<StreamMessage> announcements =
        List.of(new StreamMessage.TableAnnounced(ITEM), new StreamMessage.TableAnnounced(SILENT));
    assertThat(downstream.messages.subList(0, 2)).isEqualTo(announcements);
    assertThat(downstream.messages).containsOnlyOnceElementsOf(announcements);
  }

  @Test
  void aSpentBudgetPausesTheReaderUntilTheNextBarrier() throws Exception {
    assertThat(reader.pollNext(downstream)).isEqualTo(InputStatus.NOTHING_AVAILABLE);
    assertThat(pollRows()).isEqualTo(ROWS_PER_BUDGET);
    CompletableFuture<Void> available = reader.isAvailable();
    assertThat(available).isNotDone();

    reader.snapshotState(1);

    assertThat(available).isDone();
    assertThat(pollRows()).isEqualTo(2 * ROWS_PER_BUDGET);
  }

  @Test
  void onlyACompletedCheckpointAllowsAThirdBudget() throws Exception {
    pollRows();
    reader.snapshotState(1);
    pollRows();
    reader.snapshotState(2);
    reader.notifyCheckpointAborted(1);
    assertThat(pollRows()).isEqualTo(2 * ROWS_PER_BUDGET);
    CompletableFuture<Void> available = reader.isAvailable();
    assertThat(available).isNotDone();

    reader.notifyCheckpointComplete(2);

    assertThat(available).isDone();
    assertThat(pollRows()).isEqualTo(3 * ROWS_PER_BUDGET);
    assertThat(source.notifications).containsExactly("aborted 1", "complete 2");
  }

  @Test
  void aPollEndsInTimeForABarrierAndHoldsBackNothingThatTheSnapshotCovers() throws Exception {
    reader = withBudgetOf(100_000);

    assertThat(reader.pollNext(downstream)).isEqualTo(InputStatus.MORE_AVAILABLE);

    assertThat(reader.snapshotState(1))
        .extracting(SourceSplit::splitId)
        .containsExactly("next " + downstream.rows());
    assertThat(downstream.messages)
        .last()
        .extracting(message -> ((StreamMessage.ReaderProgress) message).positions())
        .isEqualTo(LogPositions.of(List.of(position(downstream.rows() - 1))));
  }

  @Test
  void aHotKeyIsSentOnceForEachPollWithAllOfItsProgressAndBytes() throws Exception {
    folded = Set.of(ITEM);
    reader = withBudgetOf(5_000);
    source.events =
        offset -> {
          Change row = change(offset);
          return new Change(
              ITEM,
              row.op(),
              row.key(),
              row.shape(),
              row.tuple(),
              row.position(),
              1000 + offset,
              0,
              0);
        };

    assertThat(pollRows()).isEqualTo(1);
    assertThat(pollRows()).isEqualTo(1);
    assertThat(downstream.messages)
        .last()
        .isEqualTo(
            new StreamMessage.ReaderProgress(
                LogPositions.of(List.of(position(4_999))), 1000, 5_000L * change(0).weight()));
  }

  @Test
  void aPollThatFoldsStillEndsInTimeForABarrier() throws Exception {
    folded = Set.of(ITEM);
    reader = withBudgetOf(100_000);

    assertThat(reader.pollNext(downstream)).isEqualTo(InputStatus.MORE_AVAILABLE);
    assertThat(downstream.rows()).isEqualTo(1);
  }

  @Test
  void nothingIsFoldedAcrossASourceTruncate() throws Exception {
    folded = Set.of(ITEM);
    reader = withBudgetOf(ROWS_PER_BUDGET);
    source.events =
        offset -> offset == 3 ? new SourceEvent.Truncated(ITEM, position(offset)) : change(offset);

    assertThat(pollRows()).isEqualTo(2);
    int truncate = downstream.messages.indexOf(new StreamMessage.Truncated(ITEM, position(3)));
    assertThat(rowsIn(downstream.messages.subList(0, truncate))).isEqualTo(1);
  }

  @Test
  void aSourceTruncateFollowsTheRowsThatWereReadBeforeIt() throws Exception {
    source.events =
        offset -> offset == 3 ? new SourceEvent.Truncated(ITEM, position(offset)) : change(offset);

    reader.pollNext(downstream);

    int truncate = downstream.messages.indexOf(new StreamMessage.Truncated(ITEM, position(3)));
    assertThat(rowsIn(downstream.messages.subList(0, truncate))).isEqualTo(3);
  }

  @Test
  void onlyAPermanentFailureSuppressesRestarts() {
    failWith(EspelhoException.Kind.TRANSIENT);
    assertThatThrownBy(this::pollRows).isInstanceOf(EspelhoException.class);
    failWith(EspelhoException.Kind.BAD_RECORD);
    assertThatThrownBy(this::pollRows).isInstanceOf(SuppressRestartsException.class);
  }

  private void failWith(EspelhoException.Kind kind) {
    source.events =
        offset -> {
          throw new EspelhoException(kind, "Why.");
        };
  }

  private BudgetedReader<SourceSplit> withBudgetOf(long rows) {
    return new BudgetedReader<>(
        source,
        0,
        rows * change(0).weight(),
        List.of(ITEM, SILENT),
        folded,
        EncodingFailureHandler.FIXED_COLUMNS);
  }

  /** Polls once, and returns the number of rows emitted since the start. */
  private int pollRows() throws Exception {
    reader.pollNext(downstream);
    return downstream.rows();
  }

  private static int rowsIn(List<StreamMessage> messages) {
    return messages.stream()
        .mapToInt(
            message ->
                message instanceof StreamMessage.ChangeBlock block ? block.changes().size() : 0)
        .sum();
  }

  private static KafkaOffset position(long offset) {
    return new KafkaOffset("erp", 0, offset);
  }

  private static Change change(long offset) {
    return IntRows.change(Op.UPDATE, 1, Map.of(), position(offset));
  }

  private static final class EndlessReader implements SourceReader<SourceEvent, SourceSplit> {
    final List<String> notifications = new ArrayList<>();
    LongFunction<SourceEvent> events = BudgetedReaderTest::change;
    private long next;

    @Override
    public InputStatus pollNext(ReaderOutput<SourceEvent> output) {
      output.collect(events.apply(next++));
      return InputStatus.MORE_AVAILABLE;
    }

    @Override
    public List<SourceSplit> snapshotState(long checkpointId) {
      String id = "next " + next;
      return List.of(() -> id);
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) {
      notifications.add("complete " + checkpointId);
    }

    @Override
    public void notifyCheckpointAborted(long checkpointId) {
      notifications.add("aborted " + checkpointId);
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
      return CompletableFuture.completedFuture(null);
    }

    @Override
    public void start() {}

    @Override
    public void addSplits(List<SourceSplit> splits) {}

    @Override
    public void notifyNoMoreSplits() {}

    @Override
    public void close() {}
  }

  private static final class Downstream implements ReaderOutput<StreamMessage> {
    final List<StreamMessage> messages = new ArrayList<>();

    int rows() {
      return rowsIn(messages);
    }

    @Override
    public void collect(StreamMessage message) {
      messages.add(message);
    }

    @Override
    public void collect(StreamMessage message, long timestamp) {
      collect(message);
    }

    @Override
    public SourceOutput<StreamMessage> createOutputForSplit(String splitId) {
      return this;
    }

    @Override
    public void emitWatermark(Watermark watermark) {}

    @Override
    public void markIdle() {}

    @Override
    public void markActive() {}

    @Override
    public void releaseOutputForSplit(String splitId) {}
  }
}
