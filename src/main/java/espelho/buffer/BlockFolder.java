package espelho.buffer;

import espelho.deadletter.DeadLetter;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Gathers a reader's changes into one block for each table, and leaves out a write that its key's
 * next change overwrites, so that a hot key is not shuffled once for each change.
 *
 * <p>A {@link ChangeBuffer} makes the same batches and counts from a folded block as from all of
 * its changes. Whatever a mode treats in its own way is left to it: deletes, load rows, dead
 * letters and rows with other columns. The changes are encoded already, so a bad value is refused
 * even if it would have been overwritten.
 */
public final class BlockFolder {
  /** A block holds at most a few thousand changes. */
  private static final int SLOT_BITS = 13;

  private final Set<TableName> foldedTables;
  private final List<Change> changes = new ArrayList<>();

  /**
   * By a key's hash, the index of the last change with that hash. It is only a cache: a key that
   * another displaces is not folded. Every change claims its slot, so an entry that finds the same
   * key has found that key's last change, and the array is never cleared.
   */
  private final int[] lastByHash = new int[1 << SLOT_BITS];

  private long bytes;
  private int folded;

  /** The other tables keep every change, as a history table and a Kafka target must. */
  public BlockFolder(Set<TableName> foldedTables) {
    this.foldedTables = foldedTables;
  }

  public void add(Change change) {
    int hash = change.key().hashCode() + change.table().name().hashCode();
    int slot = (hash * 0x9e3779b9) >>> (Integer.SIZE - SLOT_BITS);
    int last = lastByHash[slot];
    if (isWrite(change) && last < changes.size() && overwrites(change, changes.get(last))) {
      Change earlier = changes.get(last);
      // In the earlier one's place, where it supersedes that key's dead letters as soon.
      changes.set(last, change.inPlaceOf(earlier));
      bytes -= earlier.weight();
      folded++;
    } else {
      lastByHash[slot] = changes.size();
      changes.add(change);
    }
    bytes += change.weight();
  }

  /** The weight of the changes held. */
  public long bytes() {
    return bytes;
  }

  /** Whether most changes since the last {@link #drain} have been folded away. */
  public boolean foldsMost() {
    return folded > changes.size();
  }

  /** Removes and returns each table's changes. */
  public Map<TableName, List<Change>> drain() {
    Map<TableName, List<Change>> blocks = new LinkedHashMap<>();
    for (Change change : changes) {
      blocks.computeIfAbsent(change.table(), table -> new ArrayList<>()).add(change);
    }
    changes.clear();
    bytes = 0;
    folded = 0;
    return blocks;
  }

  private boolean overwrites(Change later, Change earlier) {
    return later.key().equals(earlier.key())
        && isWrite(earlier)
        && later.table().equals(earlier.table())
        && later.shape().equals(earlier.shape())
        && Objects.equals(later.fullKey(), earlier.fullKey())
        && !DeadLetter.isIn(later)
        && foldedTables.contains(later.table());
  }

  private static boolean isWrite(Change change) {
    return change.op() == Op.UPDATE || change.op() == Op.CREATE;
  }
}
