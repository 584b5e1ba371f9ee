package espelho.connector.sqlserver;

import java.util.List;

/**
 * Decodes a {@code hierarchyid} into the path that its {@code ToString()} gives.
 *
 * <p>The value is a string of bits, padded with zeros. Each number in the path is a prefix that
 * names a range, an offset in that range, and a last bit: 1 before a slash, 0 before a dot.
 */
final class HierarchyId {

  /** In {@code layout}, x is a bit of the offset; the other bits are fixed. */
  private record Range(String prefix, String layout, long lowest) {}

  private static final String TAIL = "0xxx0x1xxx";
  private static final String BITS_32 = "x".repeat(19) + "0xxxxxx" + TAIL;
  private static final String BITS_48 = "x".repeat(14) + "0xx" + BITS_32;

  private static final List<Range> RANGES =
      List.of(
          new Range("000100", BITS_48, -281_479_271_682_120L),
          new Range("000101", BITS_32, -4_294_971_464L),
          new Range("000110", "xxxxx" + TAIL, -4_168),
          new Range("0010", "xx0x1xxx", -72),
          new Range("00111", "xxx", -8),
          new Range("01", "xx", 0),
          new Range("100", "xx", 4),
          new Range("101", "xxx", 8),
          new Range("110", "xx0x1xxx", 16),
          new Range("1110", "xxx" + TAIL, 80),
          new Range("11110", "xxxxx" + TAIL, 1_104),
          new Range("111110", BITS_32, 5_200),
          new Range("111111", BITS_48, 4_294_972_496L));

  private HierarchyId() {}

  static String path(byte[] value) {
    StringBuilder bits = new StringBuilder();
    for (byte b : value) {
      bits.append(Integer.toBinaryString(0x100 | (b & 0xff)), 1, 9);
    }
    String rest = bits.substring(0, bits.lastIndexOf("1") + 1);
    StringBuilder path = new StringBuilder("/");
    while (!rest.isEmpty()) {
      Range range = rangeAtStartOf(rest);
      int at = range.prefix().length();
      long offset = 0;
      for (int i = 0; i < range.layout().length(); i++, at++) {
        if (range.layout().charAt(i) == 'x') {
          offset = (offset << 1) | (rest.charAt(at) - '0');
        }
      }
      // A number before a dot is stored one higher, which sorts /1.1/ between /1/ and /2/.
      boolean endsLevel = rest.charAt(at) == '1';
      path.append(range.lowest() + offset - (endsLevel ? 0 : 1)).append(endsLevel ? '/' : '.');
      rest = rest.substring(at + 1);
    }
    return path.toString();
  }

  private static Range rangeAtStartOf(String bits) {
    return RANGES.stream()
        .filter(range -> bits.startsWith(range.prefix()))
        .filter(range -> bits.length() > range.prefix().length() + range.layout().length())
        .findAny()
        .orElseThrow(() -> new IllegalArgumentException("Not a value of type hierarchyid"));
  }
}
