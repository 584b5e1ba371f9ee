package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.SourceCommit;
import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.model.SourceEvent.Progress;
import espelho.model.TableName;
import java.io.IOException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Buffers the changes of consecutive commits, which are read table by table and returned
 * transaction by transaction. Tables cannot be merged while they are read, because the driver
 * buffers a whole result as soon as a second one is opened.
 */
final class LsnRangeChanges implements AutoCloseable {
  /** A range of several commits that exceeds this is read again with fewer commits. */
  private static final long SHARED_BYTES = 16 << 20;

  private final List<SourceCommit> commits;
  private final ZoneOffset serverOffset;
  private final long limit;
  private final Set<TableName> unreducedTables;
  private final Map<Lsn, SourceCommit> byLsn = new HashMap<>();
  private final Map<Lsn, List<ChangeTableRow>> images = new HashMap<>();
  private long bytes;
  private @Nullable TransactionSpill spill;

  LsnRangeChanges(List<SourceCommit> commits, ZoneOffset serverOffset, ReaderSettings settings) {
    this.commits = commits;
    unreducedTables = settings.tablesKeepingEveryStep();
    this.serverOffset = serverOffset;
    long maxBytes = settings.connection().maxTransactionBytes();
    limit = commits.size() == 1 ? maxBytes : Math.min(SHARED_BYTES, maxBytes);
    commits.forEach(commit -> byLsn.put(commit.lsn(), commit));
  }

  SourceCommit last() {
    return commits.get(commits.size() - 1);
  }

  long commitMillis(Lsn lsn) {
    return byLsn.getOrDefault(lsn, last()).time().toInstant(serverOffset).toEpochMilli();
  }

  /** Returns false if the range has several commits and exceeds its memory limit. */
  boolean add(Lsn lsn, ChangeTableRow image) throws IOException {
    bytes += image.weight();
    if (spill != null) {
      spill.add(image);
      return true;
    }
    // Every change's commit should be listed. If one is not, its change is emitted with the last.
    Lsn listed = byLsn.containsKey(lsn) ? lsn : last().lsn();
    List<ChangeTableRow> transaction = images.computeIfAbsent(listed, unused -> new ArrayList<>());
    transaction.add(image);
    if (bytes > limit && commits.size() == 1) {
      spill = new TransactionSpill(limit, unreducedTables);
      for (ChangeTableRow held : transaction) {
        spill.add(held);
      }
      images.clear();
    }
    return bytes <= limit || spill != null;
  }

  boolean hasRoomForTwiceAsMany() {
    return bytes < Math.min(SHARED_BYTES, limit) / 4;
  }

  boolean isSplit() {
    return spill != null;
  }

  /** The next event groups. The final one carries the position of the range's last commit. */
  List<AtomicEventGroup> next(StreamPosition from) throws IOException {
    if (spill != null && spill.hasNext()) {
      return List.of(new AtomicEventGroup(spill.next(), null));
    }
    List<AtomicEventGroup> groups = new ArrayList<>();
    for (SourceCommit commit : commits) {
      List<ChangeTableRow> transaction = images.remove(commit.lsn());
      if (transaction != null || commit.equals(last())) {
        NetChanges net = new NetChanges(unreducedTables);
        if (transaction != null) {
          transaction.forEach(net::add);
        }
        List<SourceEvent> events = net.changes();
        events.add(new Progress(commit.lsn()));
        groups.add(new AtomicEventGroup(events, from.after(commit)));
      }
    }
    return groups;
  }

  @Override
  public void close() throws IOException {
    if (spill != null) {
      spill.close();
    }
  }
}
