package espelho.ops.verify;

import espelho.encode.TargetKeyEncoder;
import espelho.model.RowKey;
import espelho.model.TableBinding;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Pairs the source's rows with the target's by key, in any order. What is too much for memory is
 * dealt by the key's hash into smaller piles first.
 */
final class DigestJoin {
  /** What an entry costs on the heap besides its bytes. */
  private static final int OVERHEAD_BYTES = 160;

  private static final int MOST_PILES = 64;

  /** By then a pile that is still large is one key many times, which takes no more memory. */
  private static final int DEEPEST = 4;

  private final TargetKeyEncoder keys;
  private final long memoryBytes;
  private final Consumer<SuspectKey> suspects;
  private long sharedKeys;

  DigestJoin(TableBinding table, long memoryBytes, Consumer<SuspectKey> suspects) {
    keys = new TargetKeyEncoder(table);
    this.memoryBytes = memoryBytes;
    this.suspects = suspects;
  }

  /** Returns how many keys have more than one source row. */
  long pair(DigestSpool source, DigestSpool target) {
    pair(source, target, 0);
    return sharedKeys;
  }

  private void pair(DigestSpool source, DigestSpool target, int depth) {
    long weight =
        2 * (source.bytes() + target.bytes()) + OVERHEAD_BYTES * (source.count() + target.count());
    if (weight <= memoryBytes || depth == DEEPEST) {
      inMemory(source, target);
      return;
    }
    int count = (int) Math.min(MOST_PILES, weight / memoryBytes * 5 / 4 + 2);
    List<DigestSpool> piles = Stream.generate(DigestSpool::new).limit(2L * count).toList();
    try {
      source.drain(entry -> piles.get(place(entry, depth, count)).add(entry));
      target.drain(entry -> piles.get(count + place(entry, depth, count)).add(entry));
      for (int i = 0; i < count; i++) {
        pair(piles.get(i), piles.get(count + i), depth + 1);
      }
    } finally {
      piles.forEach(DigestSpool::close);
    }
  }

  /** Each depth mixes the hash anew, or a pile would be dealt into one pile again. */
  private int place(DigestSpool.Entry entry, int depth, int count) {
    return new SplittableRandom((long) keys.of(entry.keyTuple()).hashCode() << 8 | depth)
        .nextInt(count);
  }

  private void inMemory(DigestSpool source, DigestSpool target) {
    Map<RowKey, SuspectKey> byKey = new HashMap<>((int) Math.min(2 * target.count(), 1 << 20));
    target.drain(
        entry -> {
          RowKey key = keys.of(entry.keyTuple());
          byKey.put(key, new SuspectKey(key, entry.keyTuple(), entry.digest()));
        });
    source.drain(
        entry -> {
          SuspectKey row =
              byKey.computeIfAbsent(
                  keys.of(entry.keyTuple()),
                  key -> new SuspectKey(key, entry.keyTuple(), RowDigest.ABSENT));
          row.source = entry.digest();
          row.part = entry.part();
          row.matches |= row.source.equals(row.target);
          if (++row.sourceRows == 2) {
            sharedKeys++;
          }
        });
    byKey.values().stream().filter(row -> !row.matches).forEach(suspects);
  }
}
