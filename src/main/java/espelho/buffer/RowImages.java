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
 * At most one tuple for each key, by the key's number in a {@link PackedKeySet}. The tuple is the
 * only object that a key keeps alive until the barrier.
 */
final class RowImages {
  private final List<byte @Nullable []> tuples = new ArrayList<>();
  private final List<@Nullable RowShape> shapes = new ArrayList<>();
  private final PackedPositions origins = new PackedPositions(0);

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
      origins.add(SourcePosition.SNAPSHOT);
    }
    tuples.set(key, change.tuple());
    shapes.set(key, change.shape());
    origins.set(key, change.position());
  }

  void remove(int key) {
    if (has(key)) {
      tuples.set(key, null);
    }
  }

  void clear() {
    tuples.clear();
    shapes.clear();
    origins.clear();
  }

  /** Hands on the key's tuple, if it has one, and lets go of it. */
  void moveTo(BatchGrouper batches, int key) {
    if (has(key)) {
      batches.add(shape(key), tuple(key), origins.get(key));
      remove(key);
    }
  }
}
