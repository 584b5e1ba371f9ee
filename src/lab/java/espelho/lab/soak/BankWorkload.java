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

/** The truth, and the seeded transactions that change it. None changes the sum of the balances. */
final class BankWorkload {
  private static final long OPENING_BALANCE = 1_000;

  /** Half of all transfers go to these few, so that one checkpoint holds a row many times. */
  private static final int BUSY_ACCOUNTS = 10;

  private final int accountsPerBook;
  private final Random random;
  private final Map<AccountTable, List<AccountRow>> open = new EnumMap<>(AccountTable.class);
  private final Deque<AccountRow> closed = new ArrayDeque<>();
  private final Map<AccountTable, Map<String, Long>> deletions = new EnumMap<>(AccountTable.class);
  private final Map<AccountTable, Deque<Long>> freedCodes = new EnumMap<>(AccountTable.class);
  private int serial;
  private long lastCode;
  private long version;

  BankWorkload(int rows, long seed) {
    accountsPerBook = (rows - 1) / AccountTable.values().length + 1;
    random = new Random(seed);
    for (AccountTable book : AccountTable.values()) {
      open.put(book, new ArrayList<>());
      deletions.put(book, new HashMap<>());
      freedCodes.put(book, new ArrayDeque<>());
      for (int i = 0; i < accountsPerBook; i++) {
        Object id = book.key(++serial, random);
        open.get(book).add(new AccountRow(book, id, ++lastCode, OPENING_BALANCE, 0));
      }
    }
  }

  /** At the opening. Accounts come and go about evenly. */
  int accountsPerBook() {
    return accountsPerBook;
  }

  long total() {
    return OPENING_BALANCE * accountsPerBook * AccountTable.values().length;
  }

  /** Rows for one chunk or batch, so that a load of any size comes in many pieces. */
  int rowsPerPiece() {
    return Math.max(100, accountsPerBook / 50);
  }

  /** For each key that was ever deleted, as text, the last transaction that did so. */
  synchronized Map<String, Long> deletions(AccountTable book) {
    return new HashMap<>(deletions.get(book));
  }

  synchronized List<AccountRow> accounts(AccountTable book) {
    return List.copyOf(open.get(book));
  }

  synchronized long version() {
    return version;
  }

  synchronized List<AccountChange> nextTransaction() {
    version++;
    List<AccountChange> postings = new ArrayList<>();
    int chance = random.nextInt(100);
    if (chance < 10) {
      openAccount(postings);
    } else if (chance < 20) {
      closeAccount(postings);
    } else if (chance < 23) {
      respell(postings);
    } else if (chance < 35) {
      passCode(postings);
    } else {
      for (int legs = chance < 37 ? 40 : random.nextInt(1, 3); legs > 0; legs--) {
        long amount = random.nextInt(1, 500);
        credit(-amount, postings);
        credit(amount, postings);
      }
    }
    return postings;
  }

  private void openAccount(List<AccountChange> postings) {
    long deposit = random.nextInt(1, 500);
    AccountRow old = random.nextBoolean() ? closed.poll() : null;
    AccountTable book = old == null ? anyBook() : old.book();
    Object id = old == null ? book.key(++serial, random) : old.id();
    Long freed = freedCodes.get(book).poll();
    insert(
        new AccountRow(book, id, freed == null ? ++lastCode : freed, deposit, version), postings);
    credit(-deposit, postings);
  }

  private void closeAccount(List<AccountChange> postings) {
    AccountRow account = deleteAny(anyBook(), postings);
    closed.add(account);
    freedCodes.get(account.book()).push(account.code());
    credit(account.balance(), postings);
  }

  /** To SQL Server the two spellings are one key, and to PostgreSQL they are two. */
  private void respell(List<AccountChange> postings) {
    AccountRow old = deleteAny(AccountTable.NAMED, postings);
    String id = AccountTable.inAnyCase(old.id().toString(), random);
    insert(new AccountRow(AccountTable.NAMED, id, old.code(), old.balance(), version), postings);
  }

  /** One account takes another's code, or the two swap. No statement leaves a code taken twice. */
  private void passCode(List<AccountChange> postings) {
    List<AccountRow> accounts = open.get(anyBook());
    int giver = pick(accounts);
    int taker = pick(accounts);
    long given = accounts.get(giver).code();
    long returned = accounts.get(taker).code();
    update(accounts, giver, ++lastCode, 0, postings);
    update(accounts, taker, given, 0, postings);
    if (random.nextBoolean()) {
      update(accounts, giver, returned, 0, postings);
    }
  }

  private void credit(long amount, List<AccountChange> postings) {
    List<AccountRow> accounts = open.get(anyBook());
    int index = pick(accounts);
    update(accounts, index, accounts.get(index).code(), amount, postings);
  }

  private int pick(List<AccountRow> accounts) {
    return random.nextInt(random.nextBoolean() ? BUSY_ACCOUNTS : accounts.size());
  }

  private void update(
      List<AccountRow> accounts, int index, long code, long amount, List<AccountChange> postings) {
    AccountRow old = accounts.get(index);
    accounts.set(
        index, new AccountRow(old.book(), old.id(), code, old.balance() + amount, version));
    postings.add(new AccountChange(Op.UPDATE, accounts.get(index)));
  }

  private void insert(AccountRow account, List<AccountChange> postings) {
    open.get(account.book()).add(account);
    postings.add(new AccountChange(Op.CREATE, account));
  }

  private AccountRow deleteAny(AccountTable book, List<AccountChange> postings) {
    AccountRow account = open.get(book).remove(random.nextInt(open.get(book).size()));
    deletions.get(book).put(account.id().toString(), version);
    postings.add(new AccountChange(Op.DELETE, account));
    return account;
  }

  private AccountTable anyBook() {
    return AccountTable.values()[random.nextInt(AccountTable.values().length)];
  }
}
