package espelho.lab.soak;

import espelho.model.Op;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Generates the soak's seeded bank transactions, and holds the expected contents of the tables. No
 * transaction changes the sum of the balances, so a reader can detect a partial one.
 */
final class BankWorkload {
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

  /** Maps each key that was ever deleted, as text, to the last transaction that deleted it. */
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
      openAccount(changes);
    } else if (chance < 20) {
      closeAccount(changes);
    } else if (chance < 23) {
      changeKeyCase(changes);
    } else if (chance < 35) {
      moveCode(changes);
    } else {
      for (int legs = chance < 37 ? 40 : random.nextInt(1, 3); legs > 0; legs--) {
        long amount = random.nextInt(1, 500);
        credit(-amount, changes);
        credit(amount, changes);
      }
    }
    return changes;
  }

  private void openAccount(List<AccountChange> changes) {
    long deposit = random.nextInt(1, 500);
    AccountRow old = random.nextBoolean() ? closed.poll() : null;
    AccountTable table = old == null ? anyTable() : old.table();
    Object id = old == null ? table.key(++serial, random) : old.id();
    Long freed = freedCodes.get(table).poll();
    insert(
        new AccountRow(table, id, freed == null ? ++lastCode : freed, deposit, version), changes);
    credit(-deposit, changes);
  }

  private void closeAccount(List<AccountChange> changes) {
    AccountRow account = deleteAny(anyTable(), changes);
    closed.add(account);
    freedCodes.get(account.table()).push(account.code());
    credit(account.balance(), changes);
  }

  /** Changes a key's letter case: the same key to SQL Server, but a different one to PostgreSQL. */
  private void changeKeyCase(List<AccountChange> changes) {
    AccountRow old = deleteAny(AccountTable.NAMED, changes);
    String id = AccountTable.randomizeCase(old.id().toString(), random);
    insert(new AccountRow(AccountTable.NAMED, id, old.code(), old.balance(), version), changes);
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
    deletions.get(table).put(account.id().toString(), version);
    changes.add(new AccountChange(Op.DELETE, account));
    return account;
  }

  private AccountTable anyTable() {
    return AccountTable.values()[random.nextInt(AccountTable.values().length)];
  }
}
