package espelho.connector.sqlserver;

import java.util.Set;
import java.util.stream.Stream;

/** What Microsoft's lists of errors say about a server's error: its outlook and its text. */
final class ErrorNumbers {
  static final Set<Integer> DENIED = Set.of(229, 230, 262, 297, 300, 916);
  static final Set<Integer> LOGIN_REFUSED = Set.of(18452, 18456, 18470, 18486, 18487, 18488);

  /** The refusals of a password that is wrong or has expired, and not of the login itself. */
  static final Set<Integer> WRONG_PASSWORD = Set.of(18456, 18487, 18488);

  static final Set<Integer> FIREWALL = Set.of(40615, 40914);
  static final int CANNOT_OPEN_DATABASE = 4060;

  /** Failed conversions and overflows that quote the value. */
  static final Set<Integer> QUOTES_VALUE = Set.of(220, 232, 244, 245, 248);

  /** The replica reached is not the primary, or takes no connections of this kind. */
  static final Set<Integer> WRONG_REPLICA = Set.of(954, 976, 978, 979, 982);

  /** Deadlocks, lock timeouts, and reads that met a moved row, a purged version or DDL. */
  private static final Set<Integer> CONFLICT =
      Set.of(
          539, 601, 605, 614, 617, 669, 1203, 1205, 1219, 1221, 1222, 1232, 2801, 2816, 3635, 3950,
          3953, 3957, 3958, 3960, 3961, 3966, 3980, 4117, 4184, 9515, 41301, 41339, 41383);

  /** The server or the database is starting, stopping, paused or kept for an administrator. */
  private static final Set<Integer> UNAVAILABLE =
      Set.of(
          596, 615, 904, 913, 921, 922, 923, 924, 926, 927, 941, 942, 945, 952, 4060, 6005, 17142,
          17197, 18401, 18451, 18461, 42108, 42109, 49802);

  private static final Set<Integer> FAILOVER =
      Set.of(955, 956, 983, 988, 3947, 3948, 4221, 40020, 40143, 40166, 40197, 40540, 40613, 40623);

  private static final Set<Integer> RESOURCE_LIMIT =
      Set.of(
          701, 802, 1101, 1105, 1204, 8628, 8645, 8651, 9002, 10928, 10929, 10930, 10936, 17809,
          40189, 40501, 40549, 40550, 40551, 40553, 40642, 40648, 40671, 40675, 49918, 49919,
          49920);

  /** Faults of a statement or a database, whose text holds only names, types and page numbers. */
  private static final Set<Integer> NAMES_ONLY =
      Set.of(
          211, 235, 241, 242, 243, 249, 257, 261, 295, 305, 306, 313, 315, 319, 321, 325, 402, 421,
          447, 448, 451, 457, 468, 512, 517, 529, 534, 535, 537, 565, 606, 823, 824, 911, 1088,
          2715, 2812, 3952, 4104, 4121, 4145, 4413, 7105, 8003, 8114, 8115, 8116, 8117, 8120, 8134,
          8169, 8623, 8632, 40514, 40515, 40517, 40532);

  /** A page of another object: from a dirty read at severity 12, and from damage at 21. */
  private static final int WRONG_PAGE = 605;

  private static final int INCONSISTENT_METADATA = 606;
  private static final int TOO_COMPLEX_TO_COMPILE = 565;

  private static final int SYNTAX = 15;
  private static final int OUT_OF_RESOURCES = 17;
  private static final int DAMAGED = 22;

  private ErrorNumbers() {}

  /** Unlisted errors go by severity: up to 16 the user must act, and from 22 data is damaged. */
  static boolean mayPass(int number, int severity) {
    return !isDamage(number, severity)
        && (isTransient(number)
            || (severity >= OUT_OF_RESOURCES && number != TOO_COMPLEX_TO_COMPILE));
  }

  static boolean isDamage(int number, int severity) {
    return switch (number) {
      case WRONG_PAGE, INCONSISTENT_METADATA -> severity >= OUT_OF_RESOURCES;
      default -> severity >= DAMAGED && !isTransient(number);
    };
  }

  /**
   * Whether the text cannot quote a row value. Errors 101 to 209 come from compiling, and quote
   * only the statement, which gets its values as parameters.
   */
  static boolean hasSafeText(int number, int severity) {
    return severity == SYNTAX
        || (number >= 101 && number <= 209)
        || isTransient(number)
        || Stream.of(DENIED, FIREWALL, NAMES_ONLY).anyMatch(set -> set.contains(number));
  }

  private static boolean isTransient(int number) {
    return Stream.of(WRONG_REPLICA, CONFLICT, UNAVAILABLE, FAILOVER, RESOURCE_LIMIT)
        .anyMatch(set -> set.contains(number));
  }
}
