package espelho.ops.verify;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DigestCountsTest {
  /** One digest is a third of all, so with the smaller budget its partition never fits. */
  @ParameterizedTest
  @ValueSource(longs = {1 << 30, 1 << 19})
  void countsEachDigestOnceInAnyMemory(long memoryBytes) {
    Random random = new Random(17);
    Map<RowDigest, long[]> expected = new HashMap<>();
    Map<RowDigest, long[]> counted = new HashMap<>();
    try (DigestSpool first = new DigestSpool();
        DigestSpool second = new DigestSpool()) {
      List<DigestSpool> spools = List.of(first, second);
      for (int i = 0; i < 20_000; i++) {
        RowDigest digest = new RowDigest(1, i % 3 == 0 ? 0 : random.nextInt(5_000));
        int side = random.nextInt(2);
        spools.get(side).add(DigestSpool.Entry.keyless(digest));
        expected.computeIfAbsent(digest, none -> new long[2])[side]++;
      }
      new DigestCounts(memoryBytes)
          .forEach(spools, (digest, counts) -> assertThat(counted.put(digest, counts)).isNull());
    }
    assertThat(counted).containsExactlyInAnyOrderEntriesOf(expected);
  }
}
