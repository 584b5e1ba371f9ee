package espelho.ops.verify;

import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Partitions several spools alike, until each partition of them all fits in memory.
 *
 * @param hash entries with the same hash stay together
 */
record DigestPartitions(long memoryBytes, ToLongFunction<DigestSpool.Entry> hash) {
  /** What an entry costs on the heap besides its bytes. */
  private static final int OVERHEAD_BYTES = 160;

  /** At each depth. Each has a buffer, and perhaps an open file. */
  private static final int MAX_SPOOLS = 128;

  /** A partition still too large at this depth is one key repeated, which takes no more memory. */
  private static final int MAX_DEPTH = 4;

  /** Passes on each partition as one spool for each input, which the consumer drains. */
  void forEach(List<DigestSpool> inputs, Consumer<List<DigestSpool>> consumer) {
    split(inputs, consumer, 0);
  }

  private void split(List<DigestSpool> inputs, Consumer<List<DigestSpool>> consumer, int depth) {
    long weight =
        inputs.stream().mapToLong(it -> 2 * it.bytes() + OVERHEAD_BYTES * it.count()).sum();
    if (weight <= memoryBytes || depth == MAX_DEPTH) {
      consumer.accept(inputs);
      return;
    }
    int count = (int) Math.min(MAX_SPOOLS / inputs.size(), weight / memoryBytes * 5 / 4 + 2);
    List<List<DigestSpool>> partitions =
        Stream.generate(() -> inputs.stream().map(input -> new DigestSpool()).toList())
            .limit(count)
            .toList();
    try {
      IntStream.range(0, inputs.size())
          .forEach(
              i ->
                  inputs
                      .get(i)
                      .drain(it -> partitions.get(partitionOf(it, depth, count)).get(i).add(it)));
      partitions.forEach(partition -> split(partition, consumer, depth + 1));
    } finally {
      partitions.forEach(partition -> partition.forEach(DigestSpool::close));
    }
  }

  /** Each depth hashes differently, or a partition's entries would all stay together. */
  private int partitionOf(DigestSpool.Entry entry, int depth, int count) {
    return new SplittableRandom(hash.applyAsLong(entry) << 8 | depth).nextInt(count);
  }
}
