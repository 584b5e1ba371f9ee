package espelho.encode.bytes;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** These read several bytes at a time, so each test puts the odd byte at every index. */
class Utf8Test {
  private static final int LONGEST = 26;

  @Test
  void aStrayByteIsInvalidAnywhere() {
    for (int length = 1; length <= LONGEST; length++) {
      assertThat(Utf8.isValid(letters(length, 0, 'b'))).isTrue();
      for (int at = 0; at < length; at++) {
        assertThat(Utf8.isValid(letters(length, at, 0x80))).isFalse();
      }
    }
  }

  @Test
  void aNulIsRemovedAnywhere() {
    for (int length = 1; length <= LONGEST; length++) {
      for (int at = 0; at < length; at++) {
        ByteOutput out = new ByteOutput();
        Utf8.copyWithoutNuls(letters(length, at, 0), 0, length, out);
        assertThat(out.toByteArray()).hasSize(length - 1).doesNotContain(0);
        assertThat(out.removedNuls()).isEqualTo(1);
      }
    }
  }

  @Test
  void aPrefixMustMatchInEveryByte() {
    for (int length = 1; length <= LONGEST; length++) {
      byte[] prefix = letters(length, 0, 'a');
      assertThat(Utf8.startsWith(letters(length + 1, 0, 'b'), 1, prefix)).isTrue();
      assertThat(Utf8.startsWith(prefix, 1, prefix)).isFalse();
      for (int at = 1; at <= length; at++) {
        assertThat(Utf8.startsWith(letters(length + 1, at, 'b'), 1, prefix)).isFalse();
      }
    }
  }

  private static byte[] letters(int length, int oddIndex, int odd) {
    byte[] bytes = new byte[length];
    Arrays.fill(bytes, (byte) 'a');
    bytes[oddIndex] = (byte) odd;
    return bytes;
  }
}
