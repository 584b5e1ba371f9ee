package espelho.operator;

import espelho.fold.FoldPlan;
import espelho.fold.Folder;
import espelho.fold.Tally;
import espelho.model.EspelhoException;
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
public final class FoldOperator extends AbstractStreamOperator<Message>
    implements OneInputStreamOperator<Message, Message> {

  private static final long serialVersionUID = 1L;

  private final FoldPlan plan;
  private final Map<TableName, Folder> folders = new HashMap<>();
  private Refusals refusals;

  public FoldOperator(FoldPlan plan, Refusals refusals) {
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
  public void processElement(StreamRecord<Message> element) {
    if (element.getValue() instanceof Message.Block block) {
      try {
        block.changes().forEach(folderOf(block.table())::add);
      } catch (EspelhoException tooManyLetters) {
        throw refusals.decide(tooManyLetters);
      }
    } else if (element.getValue() instanceof Message.Truncated truncated) {
      folderOf(truncated.table()).clear(truncated.position());
    } else {
      output.collect(element);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    folders.forEach(
        (table, folder) -> {
          Tally tally = folder.finish();
          if (!tally.equals(Tally.NOTHING)) {
            emit(new Message.LeftOut(table, tally));
          }
          emit(new Message.Flushed(table));
        });
    folders.clear();
  }

  private Folder folderOf(TableName table) {
    return folders.computeIfAbsent(
        table,
        unused -> plan.folder(table, Clock.systemUTC(), batch -> emit(new Message.Folded(batch))));
  }

  private void emit(Message message) {
    output.collect(new StreamRecord<>(message));
  }
}
