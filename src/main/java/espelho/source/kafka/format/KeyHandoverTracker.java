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
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Remembers which source row has taken each {@code primary_key} in one partition's current
 * transaction, so that the row which had it before does not delete or overwrite it on leaving. This
 * is for a target that lacks the source's own key, where {@link SourceKeyEncoder} cannot work.
 *
 * <p>Nothing is stored. If reading starts within a transaction, its beginning is read again.
 */
final class KeyHandoverTracker {
  /** Bounds the memory, at about 30 MB. */
  static final int MAX_KEYS = 200_000;

  private final Function<DebeziumEvent, List<SourceEvent>> changes;
  private Map<RowKey, byte[]> holders = new HashMap<>();
  private String transaction;
  private boolean sawBeginning;
  private int keyChanges;

  /** {@code changes} converts an event without regard to other rows. */
  KeyHandoverTracker(DebeziumEvent first, Function<DebeziumEvent, List<SourceEvent>> changes) {
    this.changes = changes;
    transaction = first.transaction();
  }

  /**
   * The event's changes, without those to a key that another row has taken.
   *
   * @param earlier passes on the table's events in this transaction before this one, newest first
   */
  List<SourceEvent> changesOf(DebeziumEvent event, Consumer<Predicate<DebeziumEvent>> earlier) {
    if (!event.transaction().equals(transaction) || event.op().equals("t")) {
      holders = new HashMap<>();
      transaction = event.transaction();
      sawBeginning = true;
      keyChanges = 0;
    }
    if (!sawBeginning && (event.op().equals("u") || event.op().equals("d"))) {
      recall(earlier);
    }
    List<SourceEvent> all = changes.apply(event);
    if (isKeyChange(all) && keyChanges >= MAX_KEYS && !transaction.isEmpty()) {
      throw BadMessageException.bySettings(
          "its transaction changes the primary_key of more than %s rows, which cannot be told apart without the source's own key"
              .formatted(MAX_KEYS),
          "Add the columns of the message's key to the target table, and give the table a new load_suffix.");
    }
    byte[] row = event.key().payload().toBytes();
    List<SourceEvent> kept = all.stream().filter(each -> !isToAnotherRow(each, row)).toList();
    note(event, all, true);
    return kept;
  }

  private void recall(Consumer<Predicate<DebeziumEvent>> earlier) {
    holders = new HashMap<>();
    keyChanges = 0;
    earlier.accept(
        event -> {
          try {
            if (event.op().equals("c") || event.op().equals("u")) {
              note(event, changes.apply(event), false);
            }
          } catch (BadMessageException | EspelhoException rejected) {
            // It was not written when it was first read, so it took no key.
          }
          return !event.op().equals("t") && keyChanges < MAX_KEYS;
        });
    sawBeginning = true;
  }

  /** Inserts are noted only while there is room, since large ones are common and rarely collide. */
  private void note(DebeziumEvent event, List<SourceEvent> all, boolean isNewest) {
    boolean keyChange = isKeyChange(all);
    if ((keyChange || event.op().equals("c")) && all.get(all.size() - 1) instanceof Change taken) {
      boolean known = holders.containsKey(taken.key());
      boolean room = (keyChange ? keyChanges++ : holders.size()) < MAX_KEYS;
      if (known ? isNewest : room) {
        holders.put(taken.key(), event.key().payload().toBytes());
      }
    }
  }

  private static boolean isKeyChange(List<SourceEvent> all) {
    return all.size() > 1;
  }

  private boolean isToAnotherRow(SourceEvent event, byte[] row) {
    return event instanceof Change change
        && (change.op() == Op.DELETE || change.op() == Op.UPDATE)
        && !change.shape().equals(DeadLetter.SHAPE)
        && !Arrays.equals(holders.getOrDefault(change.key(), row), row);
  }
}
