package espelho.lab.soak;

import espelho.lab.postgres.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * A reader of the replica, who takes all tables in one snapshot and holds it against the promises.
 * A read that breaks any of them is torn.
 *
 * <p>Every read covers every row, but fetches only what was written since the read before.
 */
final class ReplicaAuditor implements AutoCloseable {
  private static final int TORN_READS_SHOWN = 5;

  private final BankWorkload bank;
  private final Supplier<TestDatabase> database;
  private final boolean wholeTransactions;
  private final BooleanSupplier jobStreams;
  private final SoakLog log;
  private final Map<AccountTable, ObservedRowVersions> histories =
      new EnumMap<>(AccountTable.class);
  private final Set<AccountTable> loading = EnumSet.allOf(AccountTable.class);

  /** Of each table's last read on this connection. After a crash, transaction ids come again. */
  private final Map<AccountTable, String> horizons = new EnumMap<>(AccountTable.class);

  /**
   * TRUNCATE gives a table a new file. A trigger would tell too, but changes how the job writes.
   */
  private final Map<AccountTable, String> filesWithRows = new EnumMap<>(AccountTable.class);

  private final Map<AccountTable, Integer> emptyings = new EnumMap<>(AccountTable.class);
  private Connection connection;
  private volatile boolean streaming;
  private volatile long newestVersion;
  private volatile int statesJudged;
  private volatile int reads;
  private volatile int tornReads;

  /** What the reader had seen at some moment. */
  record Memory(Map<AccountTable, ObservedRowVersions> histories) {}

  ReplicaAuditor(
      BankWorkload bank,
      Supplier<TestDatabase> database,
      boolean wholeTransactions,
      BooleanSupplier jobStreams,
      SoakLog log) {
    this.bank = bank;
    this.database = database;
    this.wholeTransactions = wholeTransactions;
    this.jobStreams = jobStreams;
    this.log = log;
  }

  synchronized void read() {
    // Asked before the read, and never taken back: a restart excuses nothing.
    if (!streaming && jobStreams.getAsBoolean()) {
      streaming = true;
      loading.clear();
      log.note("streaming");
    }
    try {
      judge();
    } catch (SQLException serverIsDown) {
      close();
    }
  }

  /** To be called before a copy of the target is begun. */
  synchronized Memory remember() {
    Map<AccountTable, ObservedRowVersions> copies = new EnumMap<>(AccountTable.class);
    histories.forEach((book, history) -> copies.put(book, history.copy()));
    return new Memory(copies);
  }

  /**
   * Lets a copy replace the target, and reads it. The job must be kept away until this returns, so
   * that the rows may go back to the copy's and no further, and the copy's files are the first.
   */
  synchronized void goBack(Memory beforeCopy, Runnable replacement) {
    try {
      judge();
      close();
      replacement.run();
      histories.putAll(beforeCopy.histories());
      filesWithRows.clear();
      judge();
    } catch (SQLException e) {
      throw new IllegalStateException("The reader could not read the target or its copy.", e);
    }
  }

  /**
   * Until the job streams again the tables stand at different times. One that is emptied starts its
   * history anew; a staged one, like the others, must only go forwards.
   */
  synchronized void expectReload(AccountTable book, boolean emptied) {
    streaming = false;
    if (emptied) {
      loading.add(book);
      histories.remove(book);
      horizons.remove(book);
    }
  }

  /** Emptying an empty table does not count: it is how a job repeats a step that is in doubt. */
  synchronized int timesEmptied(AccountTable book) {
    return emptyings.getOrDefault(book, 0);
  }

  boolean seesStreaming() {
    return streaming;
  }

  long newestVersion() {
    return newestVersion;
  }

  /** How many reads, while streaming, showed a state that no read before had. */
  int statesJudged() {
    return statesJudged;
  }

  int reads() {
    return reads;
  }

  int tornReads() {
    return tornReads;
  }

  @Override
  public synchronized void close() {
    horizons.clear();
    try (Connection closing = connection) {
      connection = null;
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private void judge() throws SQLException {
    if (connection == null) {
      connection = database.get().connect();
    }
    List<String> broken = new ArrayList<>();
    try (ReplicaSnapshot snapshot = new ReplicaSnapshot(connection)) {
      String horizon = snapshot.horizon();
      long total = 0;
      long newest = newestVersion;
      for (AccountTable book : AccountTable.values()) {
        snapshot.file(book).ifPresent(file -> noteFile(book, file));
        if (loading.contains(book)) {
          continue;
        }
        ReplicaSnapshot.Scan scan = follow(snapshot, book, broken);
        horizons.put(book, horizon);
        total += scan.balance();
        newest = scan.written().stream().mapToLong(AccountRow::version).reduce(newest, Math::max);
        // From Kafka a table streams from its first change, when other partitions may still load.
        if (wholeTransactions && scan.rows() < bank.accountsPerBook() / 2) {
          broken.add(book.table() + " has only " + scan.rows() + " rows");
        }
      }
      if (streaming && wholeTransactions && total != bank.total()) {
        broken.add("the balances sum to " + total + " and not " + bank.total());
      }
      if (streaming && newest > newestVersion) {
        statesJudged++;
      }
      newestVersion = newest;
      reads++;
    } finally {
      // What one table showed still counts if the server went down before the next was read.
      if (!broken.isEmpty() && ++tornReads <= TORN_READS_SHOWN) {
        log.problem("A torn read: " + String.join("; ", broken) + ".");
      }
    }
  }

  private void noteFile(AccountTable book, String file) {
    String before = filesWithRows.put(book, file);
    if (before != null && !before.equals(file)) {
      emptyings.merge(book, 1, Integer::sum);
    }
  }

  private ReplicaSnapshot.Scan follow(
      ReplicaSnapshot snapshot, AccountTable book, List<String> broken) throws SQLException {
    ObservedRowVersions history =
        histories.computeIfAbsent(book, first -> new ObservedRowVersions());
    if (horizons.containsKey(book)) {
      ReplicaSnapshot.Scan scan = snapshot.scanSince(book, horizons.get(book));
      Optional<Set<String>> deleted = deleted(snapshot, book, history, scan);
      if (deleted.isPresent()) {
        history.follow(scan.written(), deleted.get()).ifPresent(broken::add);
        return scan;
      }
    }
    ReplicaSnapshot.Scan scan = snapshot.scan(book);
    history.follow(scan.written()).ifPresent(broken::add);
    return scan;
  }

  /**
   * The count says how many rows have gone, and the bank which ones to look for. Empty if those are
   * not all, so that the table must be read whole.
   */
  private Optional<Set<String>> deleted(
      ReplicaSnapshot snapshot,
      AccountTable book,
      ObservedRowVersions history,
      ReplicaSnapshot.Scan scan)
      throws SQLException {
    long added = scan.written().stream().filter(row -> history.row(row.id()).isEmpty()).count();
    long gone = history.size() + added - scan.rows();
    if (gone == 0) {
      return Optional.of(Set.of());
    }
    List<String> due = new ArrayList<>();
    bank.deletions(book)
        .forEach(
            (id, version) -> {
              if (history.row(id).filter(row -> row.version() < version).isPresent()) {
                due.add(id);
              }
            });
    return Optional.of(snapshot.absent(book, due)).filter(absent -> absent.size() == gone);
  }
}
