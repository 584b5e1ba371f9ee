package espelho.buffer;

import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.time.Clock;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The buffer for soft_delete mode. A delete does not cancel a write: a row that is written and then
 * deleted is emitted as an inactive row. The delete is emitted too, so that it takes effect even if
 * that row is rejected.
 */
final class SoftDeleteChangeBuffer implements ChangeBuffer {

  /** {@code key} is null for a truncation. */
  private record Deletion(@Nullable Change key, SourcePosition position, long sourceMillis) {}

  /** A key's merged writes (or its delete, if it has none), and the deletion that followed them. */
  private static final class Image {
    private Change row;
    private @Nullable Deletion deletion;

    Image(Change row) {
      this.row = row;
    }

    boolean isWritten() {
      return row.op() != Op.DELETE;
    }
  }

  private final TableName table;
  private final int batchRows;
  private final ModeColumnPrefix prefix;
  private final Consumer<Batch> output;
  private final Map<RowKey, Image> images = new HashMap<>();
  // Held until the barrier, because a truncation turns them into inactive rows.
  private final Map<RowKey, Change> loads = new LinkedHashMap<>();
  private @Nullable SourcePosition clearedAt;
  private SkippedCounts skipped = SkippedCounts.NOTHING;

  SoftDeleteChangeBuffer(TableName table, int batchRows, Clock clock, Consumer<Batch> output) {
    this.table = table;
    this.batchRows = batchRows;
    this.output = output;
    prefix = new ModeColumnPrefix(TableMode.SOFT_DELETE, clock);
  }

  @Override
  public void add(Change change) {
    skipped = skipped.plusSkippedIn(change);
    Image image = images.get(change.key());
    if (change.op() == Op.DELETE) {
      delete(
          images.computeIfAbsent(change.key(), key -> new Image(change)),
          new Deletion(change, change.position(), change.sourceMillis()));
    } else if (change.op() != Op.READ || (image != null && image.deletion != null)) {
      write(change);
    } else if (image != null || loads.putIfAbsent(change.key(), change) != null) {
      skipped = skipped.plus(SkippedCounts.ONE_IGNORED);
    }
  }

  @Override
  public void truncate(SourcePosition position) {
    loads.forEach(
        (key, loaded) -> {
          Image image = images.computeIfAbsent(key, unused -> new Image(loaded));
          image.row = image.isWritten() ? PartialRowMerger.overlay(loaded, image.row) : loaded;
        });
    loads.clear();
    images.values().forEach(image -> delete(image, new Deletion(null, position, 0)));
    clearedAt = position;
  }

  @Override
  public SkippedCounts finish() {
    if (clearedAt != null) {
      output.accept(Batch.clear(table, clearedAt));
    }
    BatchGrouper loaded = new BatchGrouper(table, Batch.Kind.LOAD, batchRows, output);
    BatchGrouper deletes = new BatchGrouper(table, Batch.Kind.DELETE, batchRows, output);
    BatchGrouper upserts = new BatchGrouper(table, Batch.Kind.UPSERT, batchRows, output);
    loads.values().forEach(row -> loaded.add(prefix.active(row)));
    for (Image image : new TreeMap<>(images).values()) {
      Deletion deletion = image.deletion;
      if (deletion == null) {
        upserts.add(prefix.active(image.row));
      } else {
        if (deletion.key != null) {
          deletes.add(prefix.inactive(deletion.key, deletion.position, deletion.sourceMillis));
        }
        if (image.isWritten()) {
          upserts.add(prefix.inactive(image.row, deletion.position, deletion.sourceMillis));
        }
      }
    }
    List.of(loaded, deletes, upserts).forEach(BatchGrouper::flush);
    return skipped;
  }

  private void write(Change change) {
    Image image = images.computeIfAbsent(change.key(), key -> new Image(change));
    image.row = image.isWritten() ? PartialRowMerger.overlay(image.row, change) : change;
    image.deletion = null;
  }

  /** Keeps the first deletion: a second one finds no active row. */
  private static void delete(Image image, Deletion deletion) {
    if (image.deletion == null) {
      image.deletion = deletion;
    }
  }
}
