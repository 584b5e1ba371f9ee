package espelho.buffer;

import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import java.util.function.Consumer;

/**
 * Folds one table's changes between two barriers. Applying its batches kind by kind leaves the
 * table as applying the changes one by one would.
 */
public final class UpsertChangeBuffer implements ChangeBuffer {

  private final TableName table;
  private final Consumer<Batch> output;
  private final BatchGrouper loads;
  private final BatchGrouper deletes;
  private final BatchGrouper upserts;
  private final PackedKeySet changedKeys = new PackedKeySet();
  // A key that has both is replaced.
  private final RowImages deletions = new RowImages();
  private final RowImages rows = new RowImages();
  // Load batches are written side by side, so "the first one wins" has to be settled here.
  private final PackedKeySet loadedKeys = new PackedKeySet();
  private SkippedCounts skipped = SkippedCounts.NOTHING;

  public UpsertChangeBuffer(TableName table, int batchRows, Consumer<Batch> output) {
    this.table = table;
    this.output = output;
    loads = new BatchGrouper(table, Batch.Kind.LOAD, batchRows, output);
    deletes = new BatchGrouper(table, Batch.Kind.DELETE, batchRows, output);
    upserts = new BatchGrouper(table, Batch.Kind.UPSERT, batchRows, output);
  }

  @Override
  public void add(Change change) {
    skipped = skipped.counting(change);
    if (change.op() == Op.READ) {
      load(change);
      return;
    }
    int key = changedKeys.numberOf(change.key());
    if (change.op() == Op.DELETE) {
      deletions.put(key, change);
      rows.remove(key);
    } else {
      rows.put(
          key,
          rows.has(key)
              ? PartialRowMerger.overlay(rows.shape(key), rows.tuple(key), change)
              : change);
    }
  }

  /** The source emptied the table. The CLEAR batch voids the batches that came before it. */
  @Override
  public void clear(SourcePosition origin) {
    changedKeys.clear();
    deletions.clear();
    rows.clear();
    loadedKeys.clear();
    loads.flush();
    output.accept(Batch.clear(table, origin));
  }

  @Override
  public SkippedCounts finish() {
    loads.flush();
    for (int key : changedKeys.inOrder()) {
      deletions.moveTo(deletes, key);
      rows.moveTo(upserts, key);
    }
    deletes.flush();
    upserts.flush();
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
