package espelho.ops.verify;

import espelho.encode.EncodedKeyReader;
import espelho.model.RowKey;
import espelho.model.TableBinding;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A hash join of source and target digests by key, which reports the keys that do not match. Inputs
 * too large for memory are first partitioned by key hash into smaller spools.
 */
final class DigestJoin {
  private final EncodedKeyReader keys;
  private final long memoryBytes;
  private final Consumer<SuspectKey> suspects;
  private final DuplicateKeys duplicateKeys = new DuplicateKeys();

  DigestJoin(TableBinding table, long memoryBytes, Consumer<SuspectKey> suspects) {
    keys = new EncodedKeyReader(table.key(), ZoneOffset.UTC);
    this.memoryBytes = memoryBytes;
    this.suspects = suspects;
  }

  /** Joins the spools, and returns the keys that have more than one source row. */
  DuplicateKeys join(DigestSpool source, DigestSpool target) {
    new DigestPartitions(memoryBytes, entry -> keys.ofKeyTuple(entry.keyTuple()).hashCode())
        .forEach(List.of(source, target), sides -> joinInMemory(sides.get(0), sides.get(1)));
    return duplicateKeys;
  }

  private void joinInMemory(DigestSpool source, DigestSpool target) {
    Map<RowKey, SuspectKey> byKey = new HashMap<>((int) Math.min(2 * target.count(), 1 << 20));
    target.drain(
        entry -> {
          RowKey key = keys.ofKeyTuple(entry.keyTuple());
          byKey.put(key, new SuspectKey(key, entry.keyTuple(), entry.digest()));
        });
    source.drain(
        entry -> {
          SuspectKey row =
              byKey.computeIfAbsent(
                  keys.ofKeyTuple(entry.keyTuple()),
                  key -> new SuspectKey(key, entry.keyTuple(), RowDigest.ABSENT));
          if (row.sourceRows > 0) {
            duplicateKeys.add(row, entry.part());
          }
          row.sourceRows++;
          row.source = entry.digest();
          row.part = entry.part();
          row.matches |= row.source.equals(row.target);
        });
    byKey.values().stream().filter(row -> !row.matches).forEach(suspects);
  }
}
