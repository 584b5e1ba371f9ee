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
final class Bank {
  private static final long OPENING_BALANCE = 1_000;

  /** Half of all transfers go to these few, so that one checkpoint holds a row many times. */
  private static final int BUSY_ACCOUNTS = 10;

  private final int accountsPerBook;
  private final Random random;
  private final Map<Book, List<Account>> open = new EnumMap<>(Book.class);
  private final Deque<Account> closed = new ArrayDeque<>();
  private final Map<Book, Map<String, Long>> deletions = new EnumMap<>(Book.class);
  private final Map<Book, Deque<Long>> freedCodes = new EnumMap<>(Book.class);
  private int serial;
  private long lastCode;
  private long version;

  Bank(int rows, long seed) {
    accountsPerBook = (rows - 1) / Book.values().length + 1;
    random = new Random(seed);
    for (Book book : Book.values()) {
      open.put(book, new ArrayList<>());
      deletions.put(book, new HashMap<>());
      freedCodes.put(book, new ArrayDeque<>());
      for (int i = 0; i < accountsPerBook; i++) {
        Object id = book.key(++serial, random);
        open.get(book).add(new Account(book, id, ++lastCode, OPENING_BALANCE, 0));
      }
    }
  }

  /** At the opening. Accounts come and go about evenly. */
  int accountsPerBook() {
    return accountsPerBook;
  }

  long total() {
    return OPENING_BALANCE * accountsPerBook * Book.values().length;
  }

  /** Rows for one chunk or batch, so that a load of any size comes in many pieces. */
  int rowsPerPiece() {
    return Math.max(100, accountsPerBook / 50);
  }

  /** For each key that was ever deleted, as text, the last transaction that did so. */
  synchronized Map<String, Long> deletions(Book book) {
    return new HashMap<>(deletions.get(book));
  }

  synchronized List<Account> accounts(Book book) {
    return List.copyOf(open.get(book));
  }

  synchronized long version() {
    return version;
  }

  synchronized List<Posting> nextTransaction() {
    version++;
    List<Posting> postings = new ArrayList<>();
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

  private void openAccount(List<Posting> postings) {
    long deposit = random.nextInt(1, 500);
    Account old = random.nextBoolean() ? closed.poll() : null;
    Book book = old == null ? anyBook() : old.book();
    Object id = old == null ? book.key(++serial, random) : old.id();
    Long freed = freedCodes.get(book).poll();
    insert(new Account(book, id, freed == null ? ++lastCode : freed, deposit, version), postings);
    credit(-deposit, postings);
  }

  private void closeAccount(List<Posting> postings) {
    Account account = deleteAny(anyBook(), postings);
    closed.add(account);
    freedCodes.get(account.book()).push(account.code());
    credit(account.balance(), postings);
  }

  /** To SQL Server the two spellings are one key, and to PostgreSQL they are two. */
  private void respell(List<Posting> postings) {
    Account old = deleteAny(Book.NAMED, postings);
    String id = Book.inAnyCase(old.id().toString(), random);
    insert(new Account(Book.NAMED, id, old.code(), old.balance(), version), postings);
  }

  /** One account takes another's code, or the two swap. No statement leaves a code taken twice. */
  private void passCode(List<Posting> postings) {
    List<Account> accounts = open.get(anyBook());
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

  private void credit(long amount, List<Posting> postings) {
    List<Account> accounts = open.get(anyBook());
    int index = pick(accounts);
    update(accounts, index, accounts.get(index).code(), amount, postings);
  }

  private int pick(List<Account> accounts) {
    return random.nextInt(random.nextBoolean() ? BUSY_ACCOUNTS : accounts.size());
  }

  private void update(
      List<Account> accounts, int index, long code, long amount, List<Posting> postings) {
    Account old = accounts.get(index);
    accounts.set(index, new Account(old.book(), old.id(), code, old.balance() + amount, version));
    postings.add(new Posting(Op.UPDATE, accounts.get(index)));
  }

  private void insert(Account account, List<Posting> postings) {
    open.get(account.book()).add(account);
    postings.add(new Posting(Op.CREATE, account));
  }

  private Account deleteAny(Book book, List<Posting> postings) {
    Account account = open.get(book).remove(random.nextInt(open.get(book).size()));
    deletions.get(book).put(account.id().toString(), version);
    postings.add(new Posting(Op.DELETE, account));
    return account;
  }

  private Book anyBook() {
    return Book.values()[random.nextInt(Book.values().length)];
  }
}
