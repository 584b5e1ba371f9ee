package espelho.source.sqlserver.reader;

import static espelho.source.sqlserver.reader.CapturedRow.AFTER_UPDATE;
import static espelho.source.sqlserver.reader.CapturedRow.BEFORE_UPDATE;
import static espelho.source.sqlserver.reader.CapturedRow.DELETED;
import static espelho.source.sqlserver.reader.CapturedRow.INSERTED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.source.sqlserver.reader.ImageDigester.Column;
import espelho.source.sqlserver.reader.ImageDigester.OldNull;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Random transactions on a model table, written out in each order and with each omission that real
 * servers are known to produce. Columns have two or three values, so rows often look alike.
 */
class ImagePairingTest {
  private static final TableName TABLE = new TableName("dbo", "notes");
  private static final Lsn COMMIT = new Lsn(0, 1);
  private static final int KEYS = 5;
  private static final int ROUNDS = 4_000;

  // The columns: the primary_key, a bit NOT NULL, an nvarchar(max), a text, and a serial number.
  private static final int KEY = 0;
  private static final int BIT = 1;
  private static final int MAX = 2;
  private static final int TEXT = 3;
  private static final int SERIAL = 4;

  /** Where the source table has a unique index. */
  enum Index {
    ON_THE_KEY,
    ON_THE_SERIAL,
    /** Created after the transaction, and before the job reads it. */
    LATER_ON_THE_KEY,
    NONE
  }

  /** How an UPDATE reaches the change table. */
  private enum Logging {
    /** All deletes, then the inserts, each with the sequence value of its delete. */
    DEFERRED,
    /** The same, but the inserts have sequence values of their own. */
    DEFERRED_APART,
    /** By key: a delete and an insert, which share a sequence value though the rows differ. */
    COLLAPSED,
    /** Row by row, so a row can reach a key before its holder leaves. No index allows that. */
    IN_PLACE
  }

  private final Random random = new Random(13);
  private final Map<Integer, Integer[]> source = new TreeMap<>();
  private final List<CapturedRow> log = new ArrayList<>();
  private Index index;
  private int counter;
  private boolean shiftedAndRewroteInPlace;

  private boolean filtered;
  private boolean crossedFilter;

  @ParameterizedTest
  @EnumSource
  void theReplicaEndsWithTheRowsThatMatchAFilter(Index unique) throws IOException {
    filtered = true;
    theReplicaEndsWithTheSourcesRows(unique);
  }

  @ParameterizedTest
  @EnumSource
  void theReplicaEndsWithTheSourcesRows(Index unique) throws IOException {
    index = unique;
    int stops = 0;
    for (int round = 0; round < ROUNDS; round++) {
      source.clear();
      IntStream.range(0, KEYS).forEach(unused -> insert());
      Map<Integer, String> before = texts();
      log.clear();
      counter %= 100;
      shiftedAndRewroteInPlace = false;
      crossedFilter = false;
      IntStream.rangeClosed(0, random.nextInt(5)).forEach(unused -> statement());
      try {
        for (Set<TableName> unreduced : List.of(Set.<TableName>of(), Set.of(TABLE))) {
          assertThat(apply(before, reduce(unreduced, round % 40 == 0)))
              .as("round %d, every step for %s", round, unreduced)
              .isEqualTo(texts());
        }
      } catch (EspelhoException stop) {
        assertThat(stop).as("round %d", round).hasMessageContaining("cannot be told apart");
        assertThat(
                (hadNoIndex() && shiftedAndRewroteInPlace)
                    || (index == Index.LATER_ON_THE_KEY && crossedFilter))
            .as("round %d", round)
            .isTrue();
        stops++;
      }
    }
    assertThat(stops).isLessThan(ROUNDS / 20);
  }

  private boolean hadNoIndex() {
    return index == Index.NONE || index == Index.LATER_ON_THE_KEY;
  }

  private void statement() {
    switch (random.nextInt(filtered ? 7 : 5)) {
      case 0 -> insert();
      case 1 -> delete();
      case 5, 6 -> crossFilter();
      default -> update();
    }
  }

  /**
   * An update in place takes one row out of the filter, another with its key in, or both. Only the
   * images inside the filter are read.
   */
  private void crossFilter() {
    crossedFilter = true;
    int key = random.nextInt(KEYS);
    Integer[] leaving = source.remove(key);
    int start = log.size();
    if (leaving != null) {
      write(++counter, BEFORE_UPDATE, leaving, leaving);
      if (index == Index.NONE) {
        // As AfterImageJoin does.
        System.arraycopy(leaving, 0, log.get(start).values(), 0, leaving.length);
      }
    }
    if (random.nextBoolean()) {
      Integer[] entering = {key, random.nextInt(2), large(), large(), serial()};
      source.put(key, entering);
      write(++counter, AFTER_UPDATE, entering, entering);
    }
    if (index == Index.ON_THE_SERIAL || index == Index.NONE) {
      Collections.shuffle(log.subList(start, log.size()), random);
    }
  }

  private void insert() {
    Integer[] row = {random.nextInt(KEYS), random.nextInt(2), large(), large(), serial()};
    if (source.putIfAbsent(row[KEY], row) == null) {
      write(++counter, INSERTED, null, row);
    }
  }

  private void delete() {
    for (Integer[] row : someRows()) {
      source.remove(row[KEY]);
      write(++counter, DELETED, row, null);
    }
  }

  /** Shifts every row's key or none, and may assign one more column. */
  private void update() {
    int shift = random.nextBoolean() ? 0 : random.nextInt(KEYS);
    int column = random.nextInt(TEXT + 1);
    List<Integer[]> before = shift == 0 ? someRows() : new ArrayList<>(source.values());
    Collections.shuffle(before, random);
    List<Integer[]> after = new ArrayList<>();
    for (Integer[] old : before) {
      Integer[] row = old.clone();
      row[column] = column == BIT ? (Integer) random.nextInt(2) : large();
      row[KEY] = (old[KEY] + shift) % KEYS;
      source.remove(old[KEY]);
      after.add(row);
    }
    after.forEach(row -> source.put(row[KEY], row));

    Logging logging = Logging.values()[random.nextInt(Logging.values().length)];
    if (logging == Logging.IN_PLACE && (shift == 0 || index != Index.ON_THE_KEY)) {
      shiftedAndRewroteInPlace |= shift != 0 && column == TEXT;
      for (int i = 0; i < before.size(); i++) {
        write(++counter, BEFORE_UPDATE, before.get(i), after.get(i));
        write(counter, AFTER_UPDATE, before.get(i), after.get(i));
      }
    } else if (logging == Logging.COLLAPSED && index != Index.ON_THE_SERIAL) {
      for (int key = 0; key < KEYS; key++) {
        int at = key;
        int sequence = ++counter;
        before.stream().filter(r -> r[KEY] == at).forEach(r -> write(sequence, DELETED, r, null));
        after.stream().filter(r -> r[KEY] == at).forEach(r -> write(sequence, INSERTED, null, r));
      }
    } else {
      int first = counter;
      before.forEach(row -> write(++counter, DELETED, row, null));
      counter = logging == Logging.DEFERRED ? first : counter;
      after.forEach(row -> write(++counter, INSERTED, null, row));
    }
  }

  private void write(int sequence, int operation, Integer[] before, Integer[] after) {
    int mask = 0;
    for (int i = 0; i <= SERIAL; i++) {
      if (before == null || after == null || !Objects.equals(before[i], after[i])) {
        mask |= 1 << i;
      }
    }
    boolean old = operation == DELETED || operation == BEFORE_UPDATE;
    Integer[] values = (old ? before : after).clone();
    if (old) {
      values[TEXT] = null;
      boolean lost = operation == DELETED && random.nextBoolean();
      values[BIT] = lost ? null : values[BIT];
      // With a unique index, not even the documented old values of (max) columns are needed.
      if ((mask & (1 << MAX)) == 0 || (lost && !hadNoIndex())) {
        values[MAX] = null;
      }
    }
    byte[] sequenceValue = {(byte) sequence};
    log.add(new CapturedRow(COMMIT, sequenceValue, operation, new byte[] {(byte) mask}, values));
  }

  private List<SourceEvent> reduce(Set<TableName> unreduced, boolean spilled) throws IOException {
    ImageDigester digester =
        new ImageDigester(
            List.of(
                new Column(
                    true,
                    index == Index.ON_THE_KEY || index == Index.LATER_ON_THE_KEY,
                    OldNull.OMITTED,
                    KEY),
                new Column(false, false, OldNull.OMITTED, BIT),
                new Column(false, false, OldNull.VALUE_OR_UNCHANGED, MAX),
                new Column(false, false, OldNull.ANYTHING, TEXT),
                new Column(false, index == Index.ON_THE_SERIAL, OldNull.OMITTED, SERIAL)));
    NetChanges net = new NetChanges(unreduced);
    try (TransactionSpill spill = new TransactionSpill(500, unreduced)) {
      for (int i = 0; i < log.size(); i++) {
        CapturedRow previous = i == 0 ? null : log.get(i - 1);
        CapturedRow next = i + 1 == log.size() ? null : log.get(i + 1);
        ChangeTableRow image = digester.image(encode(log.get(i)), log.get(i), previous, next);
        if (spilled) {
          spill.add(image);
        } else {
          net.add(image);
        }
      }
      List<SourceEvent> events = net.changes();
      while (spill.hasNext()) {
        events.addAll(spill.next());
      }
      return events;
    }
  }

  private static Change encode(CapturedRow row) {
    RowKey key = new RowKey(new byte[] {((Integer) row.values()[KEY]).byteValue()});
    byte[] tuple = Arrays.toString(row.values()).getBytes(UTF_8);
    return new Change(TABLE, row.op(), key, new RowShape(List.of()), tuple, COMMIT, 0, 0, 0);
  }

  private static Map<Integer, String> apply(Map<Integer, String> before, List<SourceEvent> events) {
    Map<Integer, String> replica = new TreeMap<>(before);
    for (SourceEvent event : events) {
      Change change = (Change) event;
      replica.compute(
          (int) change.key().bytes()[0],
          (key, old) -> change.op() == Op.DELETE ? null : new String(change.tuple(), UTF_8));
    }
    return replica;
  }

  private Map<Integer, String> texts() {
    Map<Integer, String> texts = new TreeMap<>();
    source.forEach((key, row) -> texts.put(key, Arrays.toString(row)));
    return texts;
  }

  private List<Integer[]> someRows() {
    return new ArrayList<>(source.values().stream().filter(row -> random.nextBoolean()).toList());
  }

  private Integer large() {
    int value = random.nextInt(3);
    return value == 0 ? null : value;
  }

  private int serial() {
    return index == Index.ON_THE_SERIAL ? random.nextInt() : 0;
  }
}
