package espelho.buffer;

import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import java.util.BitSet;
import java.util.function.Consumer;

/**
 * The buffer for upsert mode: reduces one table's changes to one image per key. Applying its
 * batches in the order of their kinds has the same result as applying the changes one by one.
 */
public final class UpsertChangeBuffer implements ChangeBuffer {

  private final TableName table;
  private final Consumer<Batch> output;
  private final BatchGrouper loads;
  private final BatchGrouper deletes;
  private final BatchGrouper upserts;
  private final BatchGrouper inserts;
  private final PackedKeySet changedKeys = new PackedKeySet();
  // A key that is in both is deleted and then inserted again.
  private final RowImagesByKey deletions = new RowImagesByKey();
  private final RowImagesByKey rows = new RowImagesByKey();

  /** The keys whose first write, or first after a delete, was an insert. */
  private final BitSet inserted = new BitSet();

  // Load batches are written in parallel, so duplicate keys must be dropped here. The first wins.
  private final PackedKeySet loadedKeys = new PackedKeySet();
  private SkippedCounts skipped = SkippedCounts.NOTHING;

  public UpsertChangeBuffer(TableName table, int batchRows, Consumer<Batch> output) {
    this.table = table;
    this.output = output;
    loads = new BatchGrouper(table, Batch.Kind.LOAD, batchRows, output);
    deletes = new BatchGrouper(table, Batch.Kind.DELETE, batchRows, output);
    upserts = new BatchGrouper(table, Batch.Kind.UPSERT, batchRows, output);
    inserts =
        new BatchGrouper(
            table,
            Batch.Kind.UPSERT,
            batchRows,
            batch -> output.accept(batch.withPresumedNew(true)));
  }

  @Override
  public void add(Change change) {
    skipped = skipped.plusSkippedIn(change);
    if (change.op() == Op.READ) {
      load(change);
      return;
    }
    int key = changedKeys.numberOf(change.key());
    if (change.op() == Op.DELETE) {
      deletions.put(key, change);
      rows.remove(key);
    } else if (rows.has(key)) {
      rows.put(key, PartialRowMerger.overlay(rows.shape(key), rows.tuple(key), change));
    } else {
      rows.put(key, change);
      if (change.op() == Op.CREATE && loadedKeys.find(change.key()) == PackedKeySet.ABSENT) {
        inserted.set(key);
      }
    }
  }

  /** Drops what is buffered. The CLEAR batch also cancels the batches already emitted. */
  @Override
  public void truncate(SourcePosition position) {
    changedKeys.clear();
    deletions.clear();
    rows.clear();
    inserted.clear();
    loadedKeys.clear();
    loads.flush();
    output.accept(Batch.clear(table, position));
  }

  @Override
  public SkippedCounts finish() {
    loads.flush();
    if (inserted.cardinality() < Batch.MIN_NEW_ROWS) {
      inserted.clear();
    }
    int[] keys = changedKeys.inOrder();
    for (int key : keys) {
      deletions.moveTo(deletes, key);
      if (!inserted.get(key)) {
        rows.moveTo(upserts, key);
      }
    }
    deletes.flush();
    upserts.flush();
    // New rows go last, since an update may free a value that one needs in another unique index.
    for (int key : keys) {
      rows.moveTo(inserts, key);
    }
    inserts.flush();
    return skipped;
  }

  private void load(Change change) {
    int changed = changedKeys.find(change.key());
    if (changed == PackedKeySet.ABSENT && loadedKeys.add(change.key())) {
      loads.add(change);
    } else if (changed != PackedKeySet.ABSENT && !rows.has(changed)) {
      // Loads are applied before deletes, and this one came after its key's delete.
      rows.put(changed, change);
    } else {
      skipped = skipped.plus(SkippedCounts.ONE_IGNORED);
    }
  }
}
