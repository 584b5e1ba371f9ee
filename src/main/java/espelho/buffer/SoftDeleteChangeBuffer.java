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
 * Folds for a table that keeps deleted rows. A delete erases no write: a row that is written and
 * then deleted goes out as an inactive row. Its delete goes out too, and holds even if that row is
 * rejected.
 */
final class SoftDeleteChangeBuffer implements ChangeBuffer {

  /** A truncate has no key. */
  private record Deletion(@Nullable Change key, SourcePosition position, long sourceMillis) {}

  /** A key's writes laid over each other, or if there are none its delete; and how it ended. */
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
  private final ModeColumnPrefix rows;
  private final Consumer<Batch> output;
  private final Map<RowKey, Image> images = new HashMap<>();
  // Held to the end, because a truncate turns them into inactive rows.
  private final Map<RowKey, Change> loads = new LinkedHashMap<>();
  private @Nullable SourcePosition clearedAt;
  private SkippedCounts skipped = SkippedCounts.NOTHING;

  SoftDeleteChangeBuffer(TableName table, int batchRows, Clock clock, Consumer<Batch> output) {
    this.table = table;
    this.batchRows = batchRows;
    this.output = output;
    rows = new ModeColumnPrefix(TableMode.SOFT_DELETE, clock);
  }

  @Override
  public void add(Change change) {
    skipped = skipped.counting(change);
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
  public void clear(SourcePosition origin) {
    loads.forEach(
        (key, loaded) -> {
          Image image = images.computeIfAbsent(key, unused -> new Image(loaded));
          image.row = image.isWritten() ? PartialRowMerger.overlay(loaded, image.row) : loaded;
        });
    loads.clear();
    images.values().forEach(image -> delete(image, new Deletion(null, origin, 0)));
    clearedAt = origin;
  }

  @Override
  public SkippedCounts finish() {
    if (clearedAt != null) {
      output.accept(Batch.clear(table, clearedAt));
    }
    BatchGrouper loaded = new BatchGrouper(table, Batch.Kind.LOAD, batchRows, output);
    BatchGrouper deletes = new BatchGrouper(table, Batch.Kind.DELETE, batchRows, output);
    BatchGrouper upserts = new BatchGrouper(table, Batch.Kind.UPSERT, batchRows, output);
    loads.values().forEach(row -> loaded.add(rows.active(row)));
    for (Image image : new TreeMap<>(images).values()) {
      Deletion deletion = image.deletion;
      if (deletion == null) {
        upserts.add(rows.active(image.row));
      } else {
        if (deletion.key != null) {
          deletes.add(rows.inactive(deletion.key, deletion.position, deletion.sourceMillis));
        }
        if (image.isWritten()) {
          upserts.add(rows.inactive(image.row, deletion.position, deletion.sourceMillis));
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

  /** A row is deleted once; a second delete finds nothing. */
  private static void delete(Image image, Deletion deletion) {
    if (image.deletion == null) {
      image.deletion = deletion;
    }
  }
}
