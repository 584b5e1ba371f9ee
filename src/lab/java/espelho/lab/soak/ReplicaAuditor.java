package espelho.lab.soak;

import espelho.lab.postgres.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Reads all target tables in one snapshot while the job runs, and checks Espelho's guarantees:
 * whole transactions, and no row reverting. A read that violates one counts as a torn read.
 *
 * <p>Every read covers every row, but fetches only those written since the previous read.
 */
final class ReplicaAuditor implements AutoCloseable {
  private static final int TORN_READS_SHOWN = 5;

  private final BankWorkload bank;
  private final Supplier<TestDatabase> database;
  private final boolean wholeTransactions;
  private final BooleanSupplier jobStreams;
  private final LongPredicate mayBeSplitAfter;
  private final SoakLog log;
  private final boolean hasTally;
  private final ObservedTally tally = new ObservedTally();
  private final Map<AccountTable, ObservedRowVersions> versionsByTable =
      new EnumMap<>(AccountTable.class);
  private final Set<AccountTable> loading = EnumSet.allOf(AccountTable.class);

  /**
   * The snapshot xmin of each table's last read. Cleared with the connection, because a crashed
   * server reuses transaction ids.
   */
  private final Map<AccountTable, String> horizons = new EnumMap<>(AccountTable.class);

  /**
   * Each table's relfilenode when it last had rows; a new one reveals a TRUNCATE. A trigger would
   * too, but would change how the job writes.
   */
  private final Map<AccountTable, String> filenodes = new EnumMap<>(AccountTable.class);

  private final Map<AccountTable, Integer> truncations = new EnumMap<>(AccountTable.class);
  private Connection connection;
  private volatile boolean streaming;
  private volatile long newestVersion;
  private volatile int statesSeen;
  private volatile int reads;
  private volatile int tornReads;
  private volatile int readsInSplits;

  /** The newest version in the last read whose balances had the right sum. */
  private long balancedVersion;

  /** What a read found. It is unchecked if it failed, or if the bank itself is being loaded. */
  enum Outcome {
    UNCHECKED,
    SAME_STATE,
    NEW_STATE
  }

  /** A copy of the row versions that the auditor had seen at some moment. */
  record SavedVersions(Map<AccountTable, ObservedRowVersions> versionsByTable, long tally) {}

  ReplicaAuditor(
      BankWorkload bank,
      Supplier<TestDatabase> database,
      boolean wholeTransactions,
      boolean hasTally,
      BooleanSupplier jobStreams,
      LongPredicate mayBeSplitAfter,
      SoakLog log) {
    this.mayBeSplitAfter = mayBeSplitAfter;
    this.bank = bank;
    this.database = database;
    this.wholeTransactions = wholeTransactions;
    this.jobStreams = jobStreams;
    this.log = log;
    this.hasTally = hasTally;
  }

  /** The target tables that each read covers. */
  List<String> tableNames() {
    return Stream.concat(
            Arrays.stream(AccountTable.values()).map(AccountTable::tableName),
            hasTally ? Stream.of(TallyTable.NAME) : Stream.empty())
        .toList();
  }

  ObservedTally tally() {
    return tally;
  }

  synchronized Outcome read() {
    // Checked before the read, and latched: a restart of the job does not relax the checks.
    if (!streaming && jobStreams.getAsBoolean()) {
      streaming = true;
      loading.clear();
      log.progress("streaming");
    }
    int statesBefore = statesSeen;
    try {
      checkSnapshot();
    } catch (SQLException serverIsDown) {
      close();
      return Outcome.UNCHECKED;
    }
    return !streaming
        ? Outcome.UNCHECKED
        : statesSeen > statesBefore ? Outcome.NEW_STATE : Outcome.SAME_STATE;
  }

  /** Saves the versions seen so far. Call it before starting to copy the target. */
  synchronized SavedVersions saveVersions() {
    Map<AccountTable, ObservedRowVersions> copies = new EnumMap<>(AccountTable.class);
    versionsByTable.forEach((table, versions) -> copies.put(table, versions.copy()));
    return new SavedVersions(copies, tally.newest());
  }

  /**
   * Runs the action that replaces the target with a copy, and reads the copy. The job must stay
   * disconnected until this returns, so that the copy becomes the baseline for row versions and
   * relfilenodes.
   */
  synchronized void replaceTarget(SavedVersions beforeCopy, Runnable replacement) {
    try {
      checkSnapshot();
      close();
      replacement.run();
      versionsByTable.putAll(beforeCopy.versionsByTable());
      tally.rewindTo(beforeCopy.tally());
      filenodes.clear();
      balancedVersion = 0;
      checkSnapshot();
    } catch (SQLException e) {
      throw new IllegalStateException("The reader could not read the target or its copy.", e);
    }
  }

  /**
   * Suspends the check for whole transactions until the job streams again. A truncated table's
   * versions are forgotten; a staged table, like the others, must still never revert.
   */
  synchronized void expectReload(AccountTable table, boolean truncated) {
    streaming = false;
    if (truncated) {
      loading.add(table);
      versionsByTable.remove(table);
      horizons.remove(table);
    }
  }

  /**
   * Truncating an empty table does not count: a job may repeat a step whose outcome is in doubt.
   */
  synchronized int truncationCount(AccountTable table) {
    return truncations.getOrDefault(table, 0);
  }

  boolean seesStreaming() {
    return streaming;
  }

  long newestVersion() {
    return newestVersion;
  }

  /** The number of reads, while streaming, that showed a newer state than any before. */
  int statesSeen() {
    return statesSeen;
  }

  int reads() {
    return reads;
  }

  /** The reads with a wrong sum that a split commit could explain. They do not count as torn. */
  int readsInSplits() {
    return readsInSplits;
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

  private void checkSnapshot() throws SQLException {
    if (connection == null) {
      connection = database.get().connect();
    }
    List<String> violations = new ArrayList<>();
    try (ReplicaSnapshot snapshot = new ReplicaSnapshot(connection, tableNames())) {
      String horizon = snapshot.horizon();
      long total = 0;
      long newestSeen = 0;
      for (AccountTable table : AccountTable.values()) {
        snapshot.filenode(table).ifPresent(filenode -> recordFilenode(table, filenode));
        if (loading.contains(table)) {
          continue;
        }
        ReplicaSnapshot.Scan scan = checkTable(snapshot, table, violations);
        horizons.put(table, horizon);
        total += scan.balance();
        newestSeen =
            scan.written().stream().mapToLong(AccountRow::version).reduce(newestSeen, Math::max);
        // Not checked for Kafka: a table streams from its first change, while other partitions may
        // still be loading.
        if (wholeTransactions && scan.rows() < bank.accountsPerTable() / 2) {
          violations.add(table.tableName() + " has only " + scan.rows() + " rows");
        }
      }
      if (streaming && wholeTransactions) {
        checkTotal(total, newestSeen, violations);
      }
      if (hasTally) {
        tally.observe(snapshot.tally()).ifPresent(violations::add);
      }
      long newest = Math.max(newestVersion, newestSeen);
      if (streaming && newest > newestVersion) {
        statesSeen++;
      }
      newestVersion = newest;
      reads++;
    } finally {
      // A violation in one table still counts if the server went down before the next was read.
      if (!violations.isEmpty() && ++tornReads <= TORN_READS_SHOWN) {
        log.problem("A torn read: " + String.join("; ", violations) + ".");
      }
    }
  }

  private void checkTotal(long total, long newestSeen, List<String> violations) {
    if (total == bank.totalBalance()) {
      balancedVersion = Math.max(balancedVersion, newestSeen);
    } else if (mayBeSplitAfter.test(balancedVersion)) {
      readsInSplits++;
    } else {
      violations.add("the balances sum to " + total + " and not " + bank.totalBalance());
    }
  }

  private void recordFilenode(AccountTable table, String filenode) {
    String before = filenodes.put(table, filenode);
    if (before != null && !before.equals(filenode)) {
      truncations.merge(table, 1, Integer::sum);
    }
  }

  private ReplicaSnapshot.Scan checkTable(
      ReplicaSnapshot snapshot, AccountTable table, List<String> violations) throws SQLException {
    ObservedRowVersions versions =
        versionsByTable.computeIfAbsent(table, first -> new ObservedRowVersions());
    if (horizons.containsKey(table)) {
      ReplicaSnapshot.Scan scan = snapshot.scanSince(table, horizons.get(table));
      Optional<Set<String>> deleted = deleted(snapshot, table, versions, scan);
      if (deleted.isPresent()) {
        versions.observe(scan.written(), deleted.get()).ifPresent(violations::add);
        return scan;
      }
    }
    ReplicaSnapshot.Scan scan = snapshot.scan(table);
    versions.observe(scan.written()).ifPresent(violations::add);
    return scan;
  }

  /**
   * Finds the keys deleted since the last read. The row count says how many there are, and the
   * workload which ones to look for. Empty if those do not add up, and the table must be read in
   * full.
   */
  private Optional<Set<String>> deleted(
      ReplicaSnapshot snapshot,
      AccountTable table,
      ObservedRowVersions versions,
      ReplicaSnapshot.Scan scan)
      throws SQLException {
    long added = scan.written().stream().filter(row -> versions.row(row.id()).isEmpty()).count();
    long gone = versions.size() + added - scan.rows();
    if (gone == 0) {
      return Optional.of(Set.of());
    }
    List<String> candidates = new ArrayList<>();
    bank.deletions(table)
        .forEach(
            (id, version) -> {
              if (versions.row(id).filter(row -> row.version() < version).isPresent()) {
                candidates.add(id);
              }
            });
    return Optional.of(snapshot.absent(table, candidates)).filter(absent -> absent.size() == gone);
  }
}
