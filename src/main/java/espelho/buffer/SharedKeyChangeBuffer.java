package espelho.buffer;

import espelho.model.Change;
import espelho.model.RowKey;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import java.util.HashMap;
import java.util.Map;

/**
 * Keeps the changes of two source rows from being folded together while they have the same key.
 *
 * <p>The first source row under a key keeps that key, so that it is still ordered with changes that
 * show no source key, as when a topic's keys were configured differently for a time.
 */
final class SharedKeyChangeBuffer implements ChangeBuffer {
  private final ChangeBuffer delegate;
  private final Map<RowKey, RowKey> firstIdentities = new HashMap<>();

  SharedKeyChangeBuffer(ChangeBuffer delegate) {
    this.delegate = delegate;
  }

  @Override
  public void add(Change change) {
    RowKey identity = change.identity();
    RowKey first = identity == null ? null : firstIdentities.putIfAbsent(change.key(), identity);
    delegate.add(
        first == null || identity == null || first.equals(identity)
            ? change
            : change.withKeys(identity, identity, change.shape()));
  }

  @Override
  public void truncate(SourcePosition position) {
    delegate.truncate(position);
  }

  @Override
  public SkippedCounts finish() {
    return delegate.finish();
  }
}
