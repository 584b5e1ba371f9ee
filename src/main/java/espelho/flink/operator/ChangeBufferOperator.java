package espelho.flink.operator;

import espelho.buffer.BufferPlan;
import espelho.buffer.ChangeBuffer;
import espelho.model.EspelhoException;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import java.time.Clock;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Phase one: folds changes into batches, and emits them all before each barrier. It has no state.
 */
public final class ChangeBufferOperator extends AbstractStreamOperator<StreamMessage>
    implements OneInputStreamOperator<StreamMessage, StreamMessage> {

  private static final long serialVersionUID = 1L;

  private final BufferPlan plan;
  private final Map<TableName, ChangeBuffer> folders = new HashMap<>();
  private EncodingFailureHandler refusals;

  public ChangeBufferOperator(BufferPlan plan, EncodingFailureHandler refusals) {
    this.refusals = refusals;
    this.plan = plan;
    chainingStrategy = ChainingStrategy.ALWAYS;
  }

  @Override
  public void open() throws Exception {
    super.open();
    refusals = refusals.forTask();
  }

  @Override
  public void processElement(StreamRecord<StreamMessage> element) {
    if (element.getValue() instanceof StreamMessage.Block block) {
      try {
        block.changes().forEach(folderOf(block.table())::add);
      } catch (EspelhoException tooManyLetters) {
        throw refusals.decide(tooManyLetters);
      }
    } else if (element.getValue() instanceof StreamMessage.Truncated truncated) {
      folderOf(truncated.table()).clear(truncated.position());
    } else {
      output.collect(element);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    folders.forEach(
        (table, buffer) -> {
          SkippedCounts skipped = buffer.finish();
          if (!skipped.equals(SkippedCounts.NOTHING)) {
            emit(new StreamMessage.LeftOut(table, skipped));
          }
          emit(new StreamMessage.Flushed(table));
        });
    folders.clear();
  }

  private ChangeBuffer folderOf(TableName table) {
    return folders.computeIfAbsent(
        table,
        unused ->
            plan.folder(table, Clock.systemUTC(), batch -> emit(new StreamMessage.Folded(batch))));
  }

  private void emit(StreamMessage message) {
    output.collect(new StreamRecord<>(message));
  }
}
