package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.SourceCommit;
import espelho.model.Lsn;
import espelho.model.TableName;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import java.time.ZoneOffset;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The stream's checkpointed position, which always lies between transactions.
 *
 * @param lsn every change up to and including it has been emitted, or is in the snapshot
 * @param commitStamp the commit's time, to tell it from one that reuses the LSN after a restore
 * @param loadFinished the LSN at which the snapshot is consistent has been emitted
 * @param joinsAfter the tables that join the stream later, each after its own LSN
 * @param backfilled the columns whose backfill is done, each as a 32-bit table id and column id
 */
public record StreamPosition(
    Lsn lsn,
    long commitStamp,
    boolean loadFinished,
    Map<TableName, Lsn> joinsAfter,
    Set<Long> backfilled)
    implements Serializable {

  /** The stamp of an LSN that may not be a commit's, such as the start of a capture instance. */
  private static final long NO_COMMIT = -1;

  private static final int VERSION = 1;

  public StreamPosition {
    joinsAfter = Map.copyOf(joinsAfter);
    backfilled = Set.copyOf(backfilled);
  }

  StreamPosition withBackfilled(Set<Long> columns) {
    return new StreamPosition(lsn, commitStamp, loadFinished, joinsAfter, columns);
  }

  /**
   * The position from which to stream after a snapshot that has yet to be read. It is not before
   * the start of any capture instance.
   */
  static StreamPosition beforeSnapshot(CaptureCatalog catalog, Optional<SourceCommit> last) {
    Lsn newestStart = catalog.starts().max(LsnArithmetic.ORDER).orElse(LsnArithmetic.LOWEST);
    return last.filter(commit -> !newestStart.isAfter(commit.lsn()))
        .map(commit -> new StreamPosition(commit.lsn(), stampOf(commit), false, Map.of(), Set.of()))
        .orElse(new StreamPosition(newestStart, NO_COMMIT, false, Map.of(), Set.of()));
  }

  /** The LSN after which a table needs its changes; empty if it needs all that the source has. */
  Optional<Lsn> neededAfter(TableName table, ReaderSettings settings) {
    if (loadFinished) {
      return Optional.of(joinsAfter.getOrDefault(table, lsn));
    }
    return settings.loads(table)
        ? Optional.of(lsn)
        : settings
            .resumesAfter(table)
            .map(after -> settings.sourceIdentity().neededAfter(table, after));
  }

  /** Ends the load: the stream begins at the oldest change that any table needs. */
  StreamPosition finishLoad(ReaderSettings settings, CaptureCatalog catalog) {
    Map<TableName, Lsn> neededAfter = new HashMap<>();
    for (TableName table : settings.tables()) {
      Optional<Lsn> oldest = catalog.starts(table).min(LsnArithmetic.ORDER);
      neededAfter.put(
          table,
          neededAfter(table, settings).or(() -> oldest.map(LsnArithmetic::previous)).orElse(lsn));
    }
    Lsn first = Collections.min(neededAfter.values(), LsnArithmetic.ORDER);
    long stamp = first.equals(lsn) ? commitStamp : NO_COMMIT;
    return new StreamPosition(first, stamp, true, stillAhead(neededAfter, first), backfilled);
  }

  StreamPosition after(SourceCommit commit) {
    return new StreamPosition(
        commit.lsn(), stampOf(commit), true, stillAhead(joinsAfter, commit.lsn()), backfilled);
  }

  /** Whether the source's commits from this LSN start with the same commit: no restore. */
  boolean isConfirmedBy(List<SourceCommit> commits) {
    return commitStamp == NO_COMMIT
        || (!commits.isEmpty()
            && commits.get(0).lsn().equals(lsn)
            && stampOf(commits.get(0)) == commitStamp);
  }

  private static Map<TableName, Lsn> stillAhead(Map<TableName, Lsn> tables, Lsn reached) {
    Map<TableName, Lsn> later = new HashMap<>(tables);
    later.values().removeIf(joins -> !joins.isAfter(reached));
    return later;
  }

  private static long stampOf(SourceCommit commit) {
    return commit.idle() ? 0 : commit.time().toInstant(ZoneOffset.UTC).toEpochMilli();
  }

  public void write(DataOutput out) throws IOException {
    out.writeByte(VERSION);
    out.writeInt(joinsAfter.size());
    for (Map.Entry<TableName, Lsn> table : joinsAfter.entrySet()) {
      out.writeUTF(table.getKey().schema());
      out.writeUTF(table.getKey().name());
      out.write(table.getValue().bytes());
    }
    out.writeInt(backfilled.size());
    for (long column : backfilled) {
      out.writeLong(column);
    }
    out.write(lsn.bytes());
    out.writeLong(commitStamp);
    out.writeBoolean(loadFinished);
  }

  public static StreamPosition read(DataInput in) throws IOException {
    if (in.readByte() != VERSION) {
      throw new IOException("The source's position was saved by a later release of Espelho.");
    }
    Map<TableName, Lsn> ahead = new HashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      ahead.put(new TableName(in.readUTF(), in.readUTF()), readLsn(in));
    }
    Set<Long> backfilled = new HashSet<>();
    for (int left = in.readInt(); left > 0; left--) {
      backfilled.add(in.readLong());
    }
    return new StreamPosition(readLsn(in), in.readLong(), in.readBoolean(), ahead, backfilled);
  }

  private static Lsn readLsn(DataInput in) throws IOException {
    byte[] bytes = new byte[10];
    in.readFully(bytes);
    return Lsn.of(bytes);
  }
}
