package espelho.flink.operator;

import espelho.buffer.ChangeBuffer;
import espelho.buffer.ChangeBufferFactory;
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
 * Keeps a {@link ChangeBuffer} for each table, and flushes them all as batches before each
 * checkpoint barrier, so it needs no Flink state. Its name in the job graph is "Fold changes".
 */
public final class ChangeBufferOperator extends AbstractStreamOperator<StreamMessage>
    implements OneInputStreamOperator<StreamMessage, StreamMessage> {

  private static final long serialVersionUID = 1L;

  private final ChangeBufferFactory bufferFactory;
  private final Map<TableName, ChangeBuffer> buffers = new HashMap<>();
  private EncodingFailureHandler failureHandler;

  public ChangeBufferOperator(
      ChangeBufferFactory bufferFactory, EncodingFailureHandler failureHandler) {
    this.failureHandler = failureHandler;
    this.bufferFactory = bufferFactory;
    chainingStrategy = ChainingStrategy.ALWAYS;
  }

  @Override
  public void open() throws Exception {
    super.open();
    failureHandler = failureHandler.forTask();
  }

  @Override
  public void processElement(StreamRecord<StreamMessage> element) {
    if (element.getValue() instanceof StreamMessage.ChangeBlock block) {
      try {
        block.changes().forEach(bufferOf(block.table())::add);
      } catch (EspelhoException tooManyDeadLetters) {
        throw failureHandler.classify(tooManyDeadLetters);
      }
    } else if (element.getValue() instanceof StreamMessage.Truncated truncated) {
      bufferOf(truncated.table()).truncate(truncated.position());
    } else {
      output.collect(element);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    buffers.forEach(
        (table, buffer) -> {
          SkippedCounts skipped = buffer.finish();
          if (!skipped.equals(SkippedCounts.NOTHING)) {
            emit(new StreamMessage.Skipped(table, skipped));
          }
          emit(new StreamMessage.BufferFlushed(table));
        });
    buffers.clear();
  }

  private ChangeBuffer bufferOf(TableName table) {
    return buffers.computeIfAbsent(
        table,
        unused ->
            bufferFactory.newBuffer(
                table, Clock.systemUTC(), batch -> emit(new StreamMessage.ReadyBatch(batch))));
  }

  private void emit(StreamMessage message) {
    output.collect(new StreamRecord<>(message));
  }
}
