package espelho.lab.soak;

import espelho.model.Op;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Generates the soak's seeded bank transactions, and holds the expected contents of the tables. No
 * transaction changes the sum of the balances, so a reader can detect a partial one.
 */
final class BankWorkload {
  static final int LARGE_TRANSACTION_ROWS = 6_000;

  private static final long OPENING_BALANCE = 1_000;

  /**
   * Half of all transfers use this many accounts, so that a checkpoint changes a row many times.
   */
  private static final int HOT_ACCOUNTS = 10;

  private final int accountsPerTable;
  private final Random random;
  private final Map<AccountTable, List<AccountRow>> open = new EnumMap<>(AccountTable.class);
  private final Deque<AccountRow> closed = new ArrayDeque<>();
  private final Map<AccountTable, Map<String, Long>> deletions = new EnumMap<>(AccountTable.class);
  private final Map<AccountTable, Deque<Long>> freedCodes = new EnumMap<>(AccountTable.class);
  private int serial;
  private long lastCode;
  private long version;

  BankWorkload(int rows, long seed) {
    accountsPerTable = (rows - 1) / AccountTable.values().length + 1;
    random = new Random(seed);
    for (AccountTable table : AccountTable.values()) {
      open.put(table, new ArrayList<>());
      deletions.put(table, new HashMap<>());
      freedCodes.put(table, new ArrayDeque<>());
      for (int i = 0; i < accountsPerTable; i++) {
        Object id = table.key(++serial, random);
        open.get(table).add(new AccountRow(table, id, ++lastCode, OPENING_BALANCE, 0));
      }
    }
  }

  /** The initial number of accounts. About as many are opened as closed, so it stays typical. */
  int accountsPerTable() {
    return accountsPerTable;
  }

  long totalBalance() {
    return OPENING_BALANCE * accountsPerTable * AccountTable.values().length;
  }

  /** A chunk or batch size that splits a load of any size into many chunks. */
  int rowsPerChunk() {
    return Math.max(100, accountsPerTable / 50);
  }

  /**
   * Maps each key that was ever deleted, as the target has it, to the last transaction that deleted
   * it.
   */
  synchronized Map<String, Long> deletions(AccountTable table) {
    return new HashMap<>(deletions.get(table));
  }

  synchronized List<AccountRow> accounts(AccountTable table) {
    return List.copyOf(open.get(table));
  }

  synchronized long version() {
    return version;
  }

  synchronized List<AccountChange> nextTransaction() {
    version++;
    List<AccountChange> changes = new ArrayList<>();
    int chance = random.nextInt(100);
    if (chance < 10) {
      AccountRow old = random.nextBoolean() ? closed.poll() : null;
      openAccount(old == null ? anyTable() : old.table(), old, changes);
    } else if (chance < 20) {
      closeAccount(anyTable(), changes);
    } else if (chance < 25) {
      changeKeyCase(random.nextBoolean() ? AccountTable.NAMED : AccountTable.HASHED, changes);
    } else if (chance < 37) {
      moveCode(changes);
    } else if (chance < 47) {
      crossFilter(changes);
    } else {
      for (int legs = chance < 49 ? 40 : random.nextInt(1, 3); legs > 0; legs--) {
        long amount = random.nextInt(1, 500);
        credit(-amount, changes);
        credit(amount, changes);
      }
    }
    return changes;
  }

  /**
   * Moves money in so many accounts of all tables that {@code apply: parallel} splits its commit.
   */
  synchronized List<AccountChange> nextLargeTransaction() {
    version++;
    List<AccountChange> changes = new ArrayList<>();
    long paid = 0;
    for (List<AccountRow> accounts : open.values()) {
      int first = random.nextInt(accounts.size());
      for (int n = 0; n < Math.min(accounts.size(), LARGE_TRANSACTION_ROWS / open.size()); n++) {
        int index = (first + n) % accounts.size();
        long amount = random.nextInt(1, 500);
        update(accounts, index, accounts.get(index).code(), amount, changes);
        paid += amount;
      }
    }
    credit(-paid, changes);
    return changes;
  }

  /** Reopens the {@code old} account, or opens a new one if that is null. */
  private void openAccount(AccountTable table, AccountRow old, List<AccountChange> changes) {
    long deposit = random.nextInt(1, 500);

    Object id = old == null ? table.key(++serial, random) : old.id();
    Long freed = freedCodes.get(table).poll();
    insert(
        new AccountRow(table, id, freed == null ? ++lastCode : freed, deposit, version), changes);
    credit(-deposit, changes);
  }

  private void closeAccount(AccountTable table, List<AccountChange> changes) {
    AccountRow account = deleteAny(table, changes);
    closed.add(account);
    freedCodes.get(account.table()).push(account.code());
    credit(account.balance(), changes);
  }

  /** One account leaves the filter, and one enters: often the one that left last, or the same. */
  private void crossFilter(List<AccountChange> changes) {
    boolean leavesFirst = random.nextInt(4) == 0;
    if (leavesFirst) {
      closeAccount(AccountTable.FILTERED, changes);
    }
    AccountRow old = null;
    for (Iterator<AccountRow> latest = closed.descendingIterator();
        old == null && latest.hasNext(); ) {
      AccountRow account = latest.next();
      if (account.table() == AccountTable.FILTERED) {
        old = account;
        latest.remove();
      }
    }
    openAccount(AccountTable.FILTERED, old, changes);
    if (!leavesFirst) {
      closeAccount(AccountTable.FILTERED, changes);
    }
  }

  /** Changes a key's letter case: the same key to SQL Server, but a different one to PostgreSQL. */
  private void changeKeyCase(AccountTable table, List<AccountChange> changes) {
    AccountRow old = deleteAny(table, changes);
    String id = AccountTable.randomizeCase(old.id().toString(), random);
    insert(new AccountRow(table, id, old.code(), old.balance(), version), changes);
  }

  /** One account takes another's code, or the two swap. Codes are unique after each statement. */
  private void moveCode(List<AccountChange> changes) {
    List<AccountRow> accounts = open.get(anyTable());
    int giver = pick(accounts);
    int taker = pick(accounts);
    long given = accounts.get(giver).code();
    long returned = accounts.get(taker).code();
    update(accounts, giver, ++lastCode, 0, changes);
    update(accounts, taker, given, 0, changes);
    if (random.nextBoolean()) {
      update(accounts, giver, returned, 0, changes);
    }
  }

  private void credit(long amount, List<AccountChange> changes) {
    List<AccountRow> accounts = open.get(anyTable());
    int index = pick(accounts);
    update(accounts, index, accounts.get(index).code(), amount, changes);
  }

  private int pick(List<AccountRow> accounts) {
    return random.nextInt(random.nextBoolean() ? HOT_ACCOUNTS : accounts.size());
  }

  private void update(
      List<AccountRow> accounts, int index, long code, long amount, List<AccountChange> changes) {
    AccountRow old = accounts.get(index);
    accounts.set(
        index, new AccountRow(old.table(), old.id(), code, old.balance() + amount, version));
    changes.add(new AccountChange(Op.UPDATE, accounts.get(index)));
  }

  private void insert(AccountRow account, List<AccountChange> changes) {
    open.get(account.table()).add(account);
    changes.add(new AccountChange(Op.CREATE, account));
  }

  private AccountRow deleteAny(AccountTable table, List<AccountChange> changes) {
    AccountRow account = open.get(table).remove(random.nextInt(open.get(table).size()));
    deletions.get(table).put(table.targetKey(account.id()), version);
    changes.add(new AccountChange(Op.DELETE, account));
    return account;
  }

  private AccountTable anyTable() {
    return AccountTable.values()[random.nextInt(AccountTable.values().length)];
  }
}
