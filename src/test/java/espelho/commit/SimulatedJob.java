package espelho.commit;

import espelho.fold.FoldPlan;
import espelho.fold.Folder;
import espelho.fold.TableFolder;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.HistoryPosition;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.Positions;
import espelho.model.SourceEvent;
import espelho.model.TableMode;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The folder and the committer of one run of a job, with Flink's part played by a test. */
final class SimulatedJob {

  private final CommitProtocol protocol;
  private OpenCommit open;
  private TableFolder folder;
  private Folder history;
  private boolean keepsHistory;

  SimulatedJob(CommitProtocol protocol, Ledger restored) {
    this(protocol, restored, null);
  }

  SimulatedJob(CommitProtocol protocol, Ledger restored, Positions streamsAt) {
    this.protocol = protocol;
    reopen();
    protocol.begin(restored);
    protocol.checkpointComplete(CommitProtocol.RESTORED);
    if (restored == null
        || (restored.pending().isEmpty() && restored.settled().equals(Mark.START))) {
      open.empty(IntRows.TABLE);
      open.empty(World.NEIGHBOUR);
      open.report(IntRows.TABLE, new LoadState(Phase.LOADING, streamsAt, 0));
    }
  }

  /** Also records the topic's events in the neighbour. */
  SimulatedJob keepingHistory(boolean wanted) {
    keepsHistory = wanted;
    return this;
  }

  static Folder historyFolder(Consumer<Batch> output) {
    return new FoldPlan(
            3,
            0,
            Map.of(
                World.NEIGHBOUR,
                new FoldPlan.Table(TableMode.HISTORY, Map.of("erp", HistoryPosition.logId("erp")))))
        .folder(World.NEIGHBOUR, Clock.fixed(Instant.EPOCH, ZoneOffset.UTC), output);
  }

  static void feed(Folder folder, SourceEvent event) {
    if (event instanceof Change change) {
      folder.add(change);
    } else if (event instanceof SourceEvent.Truncated truncated) {
      folder.clear(truncated.position());
    }
  }

  SimulatedJob read(SourceEvent event) {
    if (keepsHistory) {
      feed(history, event);
    }
    if (event instanceof Change change) {
      folder.add(change);
      if (change.position() instanceof KafkaOffset offset) {
        read(new SourceEvent.Progress(offset));
      }
    } else if (event instanceof SourceEvent.Truncated truncated) {
      folder.clear(truncated.position());
      read(new SourceEvent.Progress(truncated.position()));
    } else {
      open.reach(Positions.of(List.of(((SourceEvent.Progress) event).position())), 0);
    }
    return this;
  }

  /** The barrier of an aborted checkpoint, which reaches the folder and not the committer. */
  SimulatedJob flush() {
    folder.finish();
    history.finish();
    open.flushed(IntRows.TABLE);
    open.flushed(World.NEIGHBOUR);
    folder = new TableFolder(IntRows.TABLE, 3, open::add);
    history = historyFolder(open::add);
    return this;
  }

  Ledger barrier(long checkpointId) {
    flush();
    Ledger ledger = protocol.seal(checkpointId, open);
    reopen();
    return ledger;
  }

  void complete(long checkpointId) {
    protocol.checkpointComplete(checkpointId);
  }

  void keepAlive() {
    protocol.keepAlive();
  }

  Ledger checkpoint(long checkpointId) {
    Ledger ledger = barrier(checkpointId);
    complete(checkpointId);
    return ledger;
  }

  private void reopen() {
    open = new OpenCommit();
    folder = new TableFolder(IntRows.TABLE, 3, open::add);
    history = historyFolder(open::add);
  }
}
