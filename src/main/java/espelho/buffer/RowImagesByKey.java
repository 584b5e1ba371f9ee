package espelho.buffer;

import espelho.model.Change;
import espelho.model.PackedPositions;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Holds at most one tuple per key, indexed by the key's number in a {@link PackedKeySet}. The tuple
 * is the only per-key object that stays on the heap until the barrier.
 */
final class RowImagesByKey {
  private final List<byte @Nullable []> tuples = new ArrayList<>();
  private final List<@Nullable RowShape> shapes = new ArrayList<>();
  private final PackedPositions positions = new PackedPositions(0);

  boolean has(int key) {
    return key < tuples.size() && tuples.get(key) != null;
  }

  RowShape shape(int key) {
    return Objects.requireNonNull(shapes.get(key));
  }

  byte[] tuple(int key) {
    return Objects.requireNonNull(tuples.get(key));
  }

  void put(int key, Change change) {
    while (tuples.size() <= key) {
      tuples.add(null);
      shapes.add(null);
      positions.add(SourcePosition.SNAPSHOT);
    }
    tuples.set(key, change.tuple());
    shapes.set(key, change.shape());
    positions.set(key, change.position());
  }

  void remove(int key) {
    if (has(key)) {
      tuples.set(key, null);
    }
  }

  void clear() {
    tuples.clear();
    shapes.clear();
    positions.clear();
  }

  /** Moves the key's tuple, if it has one, to the batches. */
  void moveTo(BatchGrouper batches, int key) {
    if (has(key)) {
      batches.add(shape(key), tuple(key), positions.get(key));
      remove(key);
    }
  }
}
