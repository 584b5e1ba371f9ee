package espelho.buffer;

import espelho.model.RowKey;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A hash set of keys packed into arrays, which numbers the keys from 0 in order of arrival. Several
 * hundred thousand are buffered per checkpoint, and as objects they would cost more in garbage
 * collection than in deduplication.
 */
final class PackedKeySet {
  static final int ABSENT = -1;

  private static final int EMPTY = 0;

  /** Open addressing, at most half full. High half: key number plus one. Low half: its hash. */
  private long[] slots = new long[16];

  private byte[] packed = new byte[256];

  /** Where each key starts in {@link #packed}, followed by where the next one will. */
  private int[] starts = new int[16];

  private int size;

  /** Adds the key, and returns whether it is new. */
  boolean add(RowKey key) {
    int next = size;
    return numberOf(key) == next;
  }

  /** Returns the key's number, adding the key if it is new. */
  int numberOf(RowKey key) {
    int hash = key.hashCode();
    int slot = slotOf(hash, key.bytes());
    if (slots[slot] != EMPTY) {
      return numberIn(slots[slot]);
    }
    append(key.bytes());
    slots[slot] = ((long) size << Integer.SIZE) | Integer.toUnsignedLong(hash);
    if (2 * size >= slots.length) {
      grow();
    }
    return size - 1;
  }

  /** The key's number, or {@link #ABSENT}. */
  int find(RowKey key) {
    return size == 0 ? ABSENT : numberIn(slots[slotOf(key.hashCode(), key.bytes())]);
  }

  /** All key numbers, in the order of {@link RowKey#compareTo}. */
  int[] inOrder() {
    // Sorting primitives is several times as fast as sorting with a comparator. Each word holds the
    // first bits in which the keys differ, and then the key's number.
    long[] words = IntStream.range(0, size).mapToLong(this::prefix).toArray();
    long differing = 0;
    for (long prefix : words) {
      differing |= prefix ^ words[0];
    }
    int sharedBits = Long.numberOfLeadingZeros(differing);
    long numberMask = 2L * Integer.highestOneBit(size) - 1;
    for (int number = 0; number < size; number++) {
      words[number] = (((words[number] << sharedBits) ^ Long.MIN_VALUE) & ~numberMask) | number;
    }
    Arrays.sort(words);

    int[] numbers = Arrays.stream(words).mapToInt(word -> (int) (word & numberMask)).toArray();
    for (int from = 0, to = 1; from < size; from = to++) {
      while (to < size && ((words[from] ^ words[to]) & ~numberMask) == 0) {
        to++;
      }
      if (to - from > 1) {
        sortByWholeKey(numbers, from, to);
      }
    }
    return numbers;
  }

  private void sortByWholeKey(int[] numbers, int from, int to) {
    int[] sorted =
        Arrays.stream(numbers, from, to)
            .boxed()
            .sorted(
                (a, b) ->
                    Arrays.compareUnsigned(
                        packed, starts[a], starts[a + 1], packed, starts[b], starts[b + 1]))
            .mapToInt(Integer::intValue)
            .toArray();
    System.arraycopy(sorted, 0, numbers, from, sorted.length);
  }

  void clear() {
    Arrays.fill(slots, EMPTY);
    size = 0;
  }

  private long prefix(int number) {
    long prefix = 0;
    for (int at = starts[number]; at < starts[number] + Long.BYTES; at++) {
      prefix = (prefix << Byte.SIZE) | (at < starts[number + 1] ? packed[at] & 0xff : 0);
    }
    return prefix;
  }

  /** The slot that holds the key, or else the empty one that would. */
  private int slotOf(int hash, byte[] bytes) {
    int slot = home(hash);
    while (slots[slot] != EMPTY
        && !((int) slots[slot] == hash && holds(numberIn(slots[slot]), bytes))) {
      slot = next(slot);
    }
    return slot;
  }

  private static int numberIn(long entry) {
    return (int) (entry >>> Integer.SIZE) - 1;
  }

  private boolean holds(int number, byte[] bytes) {
    return Arrays.equals(packed, starts[number], starts[number + 1], bytes, 0, bytes.length);
  }

  private void append(byte[] bytes) {
    int end = Math.addExact(starts[size], bytes.length);
    if (end > packed.length) {
      packed = Arrays.copyOf(packed, Math.max(end, packed.length + packed.length / 2));
    }
    System.arraycopy(bytes, 0, packed, starts[size], bytes.length);
    starts[++size] = end;
  }

  private void grow() {
    long[] before = slots;
    slots = new long[2 * before.length];
    starts = Arrays.copyOf(starts, slots.length / 2 + 1);
    for (long entry : before) {
      if (entry != EMPTY) {
        int slot = home((int) entry);
        while (slots[slot] != EMPTY) {
          slot = next(slot);
        }
        slots[slot] = entry;
      }
    }
  }

  /** Fibonacci hashing: the top bits of the product depend on all of the hash. */
  private int home(int hash) {
    return (hash * 0x9e3779b9) >>> (Integer.numberOfLeadingZeros(slots.length) + 1);
  }

  private int next(int slot) {
    return (slot + 1) & (slots.length - 1);
  }
}
