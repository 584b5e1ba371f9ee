package espelho.lab.soak;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The source's writer. Each transaction changes the bank and the tables outside it. */
final class SoakTraffic {
  private static final int TRANSACTIONS_PER_LARGE_ONE = 300;

  private final BankWorkload bank;
  private final SideWorkload side;
  private final SoakSource source;
  private final Optional<SplitCommits> splits;

  /** With {@code splits}, some transactions are large, and it is told of all. */
  SoakTraffic(
      BankWorkload bank, SideWorkload side, SoakSource source, Optional<SplitCommits> splits) {
    this.splits = splits;
    this.bank = bank;
    this.side = side;
    this.source = source;
  }

  synchronized void commitNext() {
    boolean large = splits.isPresent() && (bank.version() + 1) % TRANSACTIONS_PER_LARGE_ONE == 0;
    List<AccountChange> accounts = large ? bank.nextLargeTransaction() : bank.nextTransaction();
    List<SideWorkload.Change> others = side.nextChanges();
    // A change of a key is a delete and an insert.
    splits.ifPresent(it -> it.noteTransaction(bank.version(), accounts.size() + 2 * others.size()));
    source.commit(accounts, others);
  }

  /** Runs the action between two transactions. */
  synchronized void pauseFor(Runnable action) {
    action.run();
  }

  /** The rows that the target must have. Call it while the traffic is paused or has ended. */
  List<Map<String, Object>> expectedRows(SoakTable table) {
    return table instanceof AccountTable accounts
        ? bank.accounts(accounts).stream()
            .map(row -> withChangingColumns(table, row.id(), row.inTarget().toMap()))
            .toList()
        : side.rows((SideTable) table).stream()
            .map(row -> withChangingColumns(table, row.id(), row.toMap()))
            .toList();
  }

  private Map<String, Object> withChangingColumns(
      SoakTable table, Object id, Map<String, Object> row) {
    source.schema().ifPresent(schema -> row.putAll(schema.valuesOf(table, id)));
    return row;
  }
}
