package espelho.connector.postgres.write;

import static java.util.Objects.requireNonNull;

import espelho.buffer.ModeColumnPrefix;
import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One table's blocked rows (those that conflict on a unique index), by key, during one attempt at a
 * transaction. A later change to a blocked key is merged into the blocked row, so that the older
 * image is never written after the newer one.
 */
final class BlockedRowBuffer {
  private static final int BATCH_ROWS = 10_000;
  private static final int BATCH_BYTES = 3 << 20;

  /** As the time since when a row has waited, makes it overdue. */
  private static final long AT_ONCE = Long.MIN_VALUE;

  /** {@code row} is a batch of one. */
  private record Entry(Batch row, long sinceMillis) {}

  private record Group(Batch.Kind kind, RowShape shape, long sinceMillis) {}

  private final TableWriter writer;
  private final long nowMillis;
  private final long overdueMillis;
  private final Map<RowKey, Entry> entries = new LinkedHashMap<>();

  /** When each key was first blocked, kept while its row is being retried. */
  private final Map<RowKey, Long> taken = new HashMap<>();

  BlockedRowBuffer(TableWriter writer, List<BlockedRows> blocked, BlockedRowWaitPolicy wait) {
    this.writer = writer;
    nowMillis = wait.nowMillis();
    overdueMillis = wait.overdueMillis();
    blocked.forEach(rows -> put(rows.batch(), key -> rows.sinceMillis()));
  }

  boolean isEmpty() {
    return entries.isEmpty();
  }

  /** Whether the row is to be rejected if it is still blocked. */
  boolean isOverdue(RowKey key) {
    Entry entry = requireNonNull(entries.get(key));
    return entry.sinceMillis <= overdueMillis && !mayTakeOver(entry);
  }

  /**
   * Only a row that has waited for the whole topic. One that is merely denied any more waiting may
   * be older than the row that has its key.
   */
  private boolean mayTakeOver(Entry entry) {
    return entry.row.shape().hasSourceKey()
        && entry.sinceMillis <= overdueMillis
        && entry.sinceMillis != AT_ONCE
        && overdueMillis != BlockedRowWaitPolicy.NONE.overdueMillis();
  }

  /** Removes and returns the rows that are left to {@link KeyTakeover}. */
  List<Batch> takeOverdueWithSourceKey() {
    List<RowKey> keys =
        entries.entrySet().stream()
            .filter(each -> mayTakeOver(each.getValue()))
            .map(Map.Entry::getKey)
            .toList();
    return keys.stream().map(this::remove).toList();
  }

  List<RowKey> keysOf(Batch batch) {
    return new BatchKeyReader(writer.statements(batch), ZoneOffset.UTC).ofRows(batch);
  }

  void add(Batch batch) {
    put(batch, key -> taken.getOrDefault(key, nowMillis));
  }

  void addDisplaced(Batch row) {
    put(row, key -> BlockedRows.DISPLACED);
  }

  Batch remove(RowKey key) {
    taken.remove(key);
    return requireNonNull(entries.remove(key)).row;
  }

  void keepOnly(Set<RowKey> keys) {
    entries.keySet().retainAll(keys);
  }

  /** Removes all rows for a retry. A row that is added back keeps its original waiting time. */
  List<Batch> takeAll() {
    List<Batch> all = batchesExcept(Set.of());
    taken.clear();
    entries.forEach((key, entry) -> taken.put(key, entry.sinceMillis));
    entries.clear();
    return all;
  }

  List<Batch> batchesExcept(Set<RowKey> keys) {
    Stream<Entry> rest =
        entries.entrySet().stream()
            .filter(entry -> !keys.contains(entry.getKey()))
            .map(entry -> new Entry(entry.getValue().row, 0));
    return pack(rest).stream().map(BlockedRows::batch).toList();
  }

  List<BlockedRows> rows() {
    return pack(entries.values().stream());
  }

  /**
   * Makes overdue each row that has the key of one of these dead letters, and returns whether there
   * were any. The older row must be written or rejected before the newer dead letter is stored.
   */
  boolean makeOverdueFor(List<DeadLetter> deadLetters, ZoneId sourceTimeZone) {
    if (entries.isEmpty() || deadLetters.isEmpty()) {
      return false;
    }
    BatchKeyReader keys = new BatchKeyReader(writer.statements(anyRow()), sourceTimeZone);
    List<RowKey> matched =
        deadLetters.stream()
            .flatMap(deadLetter -> keys.ofDeadLetter(deadLetter).stream())
            .filter(entries::containsKey)
            .toList();
    for (RowKey key : matched) {
      entries.computeIfPresent(key, (same, entry) -> new Entry(entry.row, AT_ONCE));
    }
    return !matched.isEmpty();
  }

  /** False if a key column has changed its type, so that equal keys would look different. */
  boolean canMatch(List<Batch> batches) {
    return entries.isEmpty()
        || batches.stream()
            .filter(batch -> batch.kind() != Batch.Kind.CLEAR)
            .allMatch(batch -> keyTypes(batch).equals(keyTypes(anyRow())));
  }

  /** Merges the changes to blocked keys into their rows, and returns what remains to be written. */
  List<Batch> absorb(List<Batch> batches) {
    List<Batch> left = new ArrayList<>();
    for (Batch batch : batches) {
      Batch rest = entries.isEmpty() ? batch : absorb(batch);
      if (rest.rows() > 0) {
        left.add(rest);
      }
    }
    return left;
  }

  private Batch absorb(Batch batch) {
    if (batch.kind() == Batch.Kind.CLEAR) {
      List.copyOf(entries.keySet()).forEach(key -> delete(key, () -> deletion(batch)));
      return batch;
    }
    List<RowKey> keys = keysOf(batch);
    Set<RowKey> blocked = keys.stream().filter(entries::containsKey).collect(Collectors.toSet());
    if (blocked.isEmpty()) {
      return batch;
    }
    Iterator<Batch> changes =
        batch.select(row -> blocked.contains(keys.get(row))).split().iterator();
    for (RowKey key : keys.stream().filter(blocked::contains).toList()) {
      Batch change = changes.next();
      if (batch.kind() == Batch.Kind.DELETE) {
        delete(key, () -> change);
      } else if (batch.kind() == Batch.Kind.UPSERT || isDeleted(key)) {
        overlay(key, change);
      }
    }
    // A delete must also reach the older row that the table may hold.
    return batch.kind() == Batch.Kind.DELETE
        ? batch
        : batch.select(row -> !blocked.contains(keys.get(row)));
  }

  /**
   * Under soft_delete the row must still be written, as an inactive one, unless it has lost its
   * key.
   */
  private void delete(RowKey key, Supplier<Batch> inactive) {
    if (writer.mode() != TableMode.SOFT_DELETE
        || requireNonNull(entries.get(key)).sinceMillis == BlockedRows.DISPLACED) {
      remove(key);
    } else if (!isDeleted(key)) {
      overlay(key, inactive.get());
    }
  }

  private boolean isDeleted(RowKey key) {
    return writer.mode() == TableMode.SOFT_DELETE
        && !ModeColumnPrefix.isActive(requireNonNull(entries.get(key)).row.tuples());
  }

  private static Batch deletion(Batch clear) {
    TableName table = clear.table();
    SourcePosition at = clear.positions().get(0);
    Change nothing =
        new Change(table, Op.DELETE, RowKey.NONE, clear.shape(), clear.tuples(), at, 0, 0, 0);
    Change flags =
        new ModeColumnPrefix(TableMode.SOFT_DELETE, Clock.systemUTC()).inactive(nothing, at, 0);
    return new Batch(table, Batch.Kind.DELETE, flags.shape(), flags.tuple(), clear.positions());
  }

  /** Merges by name: a mode's columns have no ordinal, and a restore may renumber the rest. */
  private void overlay(RowKey key, Batch later) {
    Entry earlier = requireNonNull(entries.get(key));
    Map<String, Map.Entry<RowShape.Field, ByteBuffer>> fields = new LinkedHashMap<>();
    for (Batch row : List.of(earlier.row, later)) {
      int start = TupleLayout.HEADER_BYTES;
      for (RowShape.Field field : row.shape().fields()) {
        int end = TupleLayout.fieldEnd(row.tuples(), start);
        fields.put(
            field.name(), Map.entry(field, ByteBuffer.wrap(row.tuples(), start, end - start)));
        start = end;
      }
    }
    int size = fields.values().stream().mapToInt(field -> field.getValue().remaining()).sum();
    ByteBuffer tuple = ByteBuffer.allocate(TupleLayout.HEADER_BYTES + size);
    tuple.putShort((short) fields.size());
    fields.values().forEach(field -> tuple.put(field.getValue()));
    RowShape shape = new RowShape(fields.values().stream().map(Map.Entry::getKey).toList());
    Batch merged =
        new Batch(later.table(), Batch.Kind.UPSERT, shape, tuple.array(), later.positions());
    entries.put(key, new Entry(merged, earlier.sinceMillis));
  }

  private void put(Batch batch, ToLongFunction<RowKey> since) {
    Iterator<Batch> rows = batch.split().iterator();
    keysOf(batch).forEach(key -> entries.put(key, new Entry(rows.next(), since.applyAsLong(key))));
  }

  private Batch anyRow() {
    return entries.values().iterator().next().row;
  }

  private List<WireType> keyTypes(Batch batch) {
    return writer.statements(batch).key().stream().map(BatchColumn::wireType).toList();
  }

  private static List<BlockedRows> pack(Stream<Entry> rows) {
    List<BlockedRows> packed = new ArrayList<>();
    Map<Group, BatchBuilder> open = new LinkedHashMap<>();
    rows.forEach(
        entry -> {
          Batch row = entry.row;
          Group group = new Group(row.kind(), row.shape(), entry.sinceMillis);
          BatchBuilder builder =
              open.computeIfAbsent(
                  group, absent -> new BatchBuilder(row.table(), row.kind(), row.shape()));
          builder.add(row.tuples(), row.positions().get(0));
          if (builder.rows() >= BATCH_ROWS || builder.bytes() >= BATCH_BYTES) {
            packed.add(new BlockedRows(builder.build(), entry.sinceMillis));
            open.remove(group);
          }
        });
    open.forEach(
        (group, builder) -> packed.add(new BlockedRows(builder.build(), group.sinceMillis)));
    return packed;
  }
}
