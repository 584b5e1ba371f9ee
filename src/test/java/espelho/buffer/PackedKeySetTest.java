package espelho.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.RowKey;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class PackedKeySetTest {
  /** This many random keys include repeats, and different keys with one hash. */
  @Test
  void aKeyIsNewExactlyWhenAHashSetSaysSo() {
    Random random = new Random(7);
    PackedKeySet keys = new PackedKeySet();
    Set<RowKey> model = new HashSet<>();
    int disagreements = 0;
    for (int n = 0; n < 600_000; n++) {
      if (n == 1000) {
        keys.clear();
        model.clear();
      }
      byte[] bytes = new byte[n % 10_000 == 0 ? 5000 : random.nextInt(12)];
      random.nextBytes(bytes);
      disagreements += keys.add(new RowKey(bytes)) == model.add(new RowKey(bytes)) ? 0 : 1;
    }
    assertThat(disagreements).isZero();
    assertThat(model.stream().map(RowKey::hashCode).distinct().count()).isLessThan(model.size());
  }

  @Test
  void keysKeepTheirNumbersAndComeOutInOrder() {
    Random random = new Random(8);
    PackedKeySet keys = new PackedKeySet();
    SortedMap<RowKey, Integer> model = new TreeMap<>();
    for (int n = 0; n < 20_000; n++) {
      // Two letters, so that many keys share their first eight bytes or begin with another key.
      byte[] bytes = new byte[random.nextInt(14)];
      for (int at = 0; at < bytes.length; at++) {
        bytes[at] = (byte) (random.nextBoolean() ? 0 : 0xf0);
      }
      RowKey key = new RowKey(bytes);
      assertThat(keys.find(key)).isEqualTo(model.getOrDefault(key, PackedKeySet.ABSENT));
      model.putIfAbsent(key, model.size());
      assertThat(keys.numberOf(key)).isEqualTo(model.get(key));
    }
    assertThat(keys.inOrder())
        .isEqualTo(model.values().stream().mapToInt(Integer::intValue).toArray());
  }
}
