package espelho.source.kafka.format;

import espelho.deadletter.DeadLetter;
import espelho.encode.bytes.BadMessageException;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourceEvent;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Remembers which source row has taken each {@code primary_key} in a partition's current
 * transaction, so that the row which had it before does not delete or overwrite it on leaving. This
 * is for a target that lacks the source's own key, where {@link SourceKeyEncoder} cannot work.
 *
 * <p>Nothing is stored. If reading starts within a transaction, its beginning is read again.
 */
final class KeyHandoverTracker {
  /** Passes on a table's events that precede one in its transaction, newest first. */
  interface EarlierEvents {
    void read(KafkaRowEncoder table, DebeziumEvent from, Predicate<DebeziumEvent> reader);
  }

  private static final Logger LOG = LoggerFactory.getLogger(KeyHandoverTracker.class);

  /** The approximate heap cost of remembering a short key. */
  private static final int BYTES_PER_KEY = 160;

  private record TableInPartition(KafkaRowEncoder table, String partition) {}

  private static final class Transaction {
    private final String id;
    private final Map<RowKey, byte[]> holders = new HashMap<>();
    private boolean sawBeginning;
    private boolean overflowed;

    Transaction(String id, boolean sawBeginning) {
      this.id = id;
      this.sawBeginning = sawBeginning;
    }
  }

  private final DebeziumChanges changes;
  private final EarlierEvents earlier;
  private final long maxKeys;
  private final Map<TableInPartition, Transaction> current = new HashMap<>();
  private final Set<KafkaRowEncoder> warnedOf = new HashSet<>();
  private long keys;

  KeyHandoverTracker(DebeziumChanges changes, EarlierEvents earlier, long maxBytes) {
    this.changes = changes;
    this.earlier = earlier;
    maxKeys = maxBytes / BYTES_PER_KEY;
  }

  /** The event's changes, without those to a key that another row has taken. */
  List<SourceEvent> changesOf(KafkaRowEncoder table, DebeziumEvent event) {
    if (!event.keepsKey()) {
      // Such a key names no row, so what it has taken means nothing.
      forget(new TableInPartition(table, event.position().log()));
      return changes.of(table, event);
    }
    if (warnedOf.add(table)) {
      LOG.warn(
          "The target of {} lacks a column of the source's own key, or masks it with something other than hash, so a row that takes another's primary_key is safe only within one transaction and partition. Add or hash that column, and give the table a new load_suffix.",
          table.source());
    }
    Transaction transaction = transactionOf(table, event);
    List<SourceEvent> all = changes.of(table, event);
    if (!transaction.sawBeginning && (isKeyChange(all) || event.op().equals("d"))) {
      recall(table, event, transaction);
    }
    byte[] row = event.key().payload().toBytes();
    List<SourceEvent> kept =
        all.stream().filter(each -> !isToAnotherRow(each, row, transaction)).toList();
    note(event, all, transaction, true);
    if (transaction.overflowed && !transaction.id.isEmpty()) {
      throw BadMessageException.bySettings(
          "its transaction changes the primary_key of more rows of %s than buffer_mb can keep track of, and the target lacks the source's own key to tell them apart"
              .formatted(table.source()),
          "Raise buffer_mb; or add the columns of the message's key to the target table, and give the table a new load_suffix.");
    }
    return kept;
  }

  /** Forgets everything, so that it is read again where it is needed. */
  void clear() {
    current.clear();
    keys = 0;
  }

  private Transaction transactionOf(KafkaRowEncoder table, DebeziumEvent event) {
    TableInPartition place = new TableInPartition(table, event.position().log());
    Transaction last = current.get(place);
    String id = event.transaction();
    if (last != null && last.id.equals(id) && !event.op().equals("t")) {
      return last;
    }
    forget(place);
    Transaction next = new Transaction(id, last != null || event.op().equals("t"));
    current.put(place, next);
    return next;
  }

  private void forget(TableInPartition place) {
    Transaction last = current.get(place);
    if (last != null) {
      keys -= last.holders.size();
      last.holders.clear();
    }
  }

  private void recall(KafkaRowEncoder table, DebeziumEvent from, Transaction transaction) {
    LOG.info("Reading the transaction before {} again, for the keys it changed.", from.position());
    earlier.read(
        table,
        from,
        event -> {
          if (!event.keepsKey()) {
            return false;
          }
          try {
            if (event.op().equals("c") || event.op().equals("u")) {
              note(event, changes.of(table, event), transaction, false);
            }
          } catch (BadMessageException | EspelhoException rejected) {
            // It was not written when it was first read, so it took no key.
          }
          return !event.op().equals("t") && !transaction.overflowed;
        });
    transaction.sawBeginning = true;
  }

  /** Inserts get only a quarter of the room, since large ones are common and rarely collide. */
  private void note(
      DebeziumEvent event, List<SourceEvent> all, Transaction transaction, boolean isNewest) {
    boolean keyChange = isKeyChange(all);
    if (!(keyChange || event.op().equals("c"))
        || !(all.get(all.size() - 1) instanceof Change row)) {
      return;
    }
    boolean known = transaction.holders.containsKey(row.key());
    if (known ? isNewest : keyChange ? makeRoom(transaction) : keys < maxKeys / 4) {
      transaction.holders.put(row.key(), event.key().payload().toBytes());
      keys += known ? 0 : 1;
    }
  }

  /** A partition's last transaction stays until its next, so the others have most likely ended. */
  private boolean makeRoom(Transaction needed) {
    if (keys >= maxKeys && !needed.overflowed) {
      current.values().removeIf(other -> !other.id.equals(needed.id));
      keys = current.values().stream().mapToLong(each -> each.holders.size()).sum();
      needed.overflowed = keys >= maxKeys;
    }
    return !needed.overflowed;
  }

  private static boolean isKeyChange(List<SourceEvent> all) {
    return all.size() > 1;
  }

  private static boolean isToAnotherRow(SourceEvent event, byte[] row, Transaction transaction) {
    return event instanceof Change change
        && (change.op() == Op.DELETE || change.op() == Op.UPDATE)
        && !DeadLetter.isIn(change)
        && !Arrays.equals(transaction.holders.getOrDefault(change.key(), row), row);
  }
}
