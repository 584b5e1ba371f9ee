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
  private final Map<RowKey, RowKey> firstFullKeys = new HashMap<>();

  SharedKeyChangeBuffer(ChangeBuffer delegate) {
    this.delegate = delegate;
  }

  @Override
  public void add(Change change) {
    RowKey fullKey = change.fullKey();
    RowKey first = fullKey == null ? null : firstFullKeys.putIfAbsent(change.key(), fullKey);
    delegate.add(
        first == null || fullKey == null || first.equals(fullKey)
            ? change
            : change.withKeys(fullKey, fullKey, change.shape()));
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
