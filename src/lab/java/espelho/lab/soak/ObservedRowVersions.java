package espelho.lab.soak;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The row versions that the auditor has seen in one table. Detects a row that reverts to an older
 * version, or reappears after its delete.
 */
final class ObservedRowVersions {
  /**
   * The lowest valid version of each key that was deleted or has reverted. For any other key it is
   * the version last seen.
   */
  private final Map<Object, Long> oldestAllowed = new HashMap<>();

  private final Map<Object, AccountRow> present = new HashMap<>();

  ObservedRowVersions copy() {
    ObservedRowVersions copy = new ObservedRowVersions();
    copy.oldestAllowed.putAll(oldestAllowed);
    copy.present.putAll(present);
    return copy;
  }

  /** The row as it was last read. */
  Optional<AccountRow> row(Object id) {
    return Optional.ofNullable(present.get(id));
  }

  int size() {
    return present.size();
  }

  /** Records a read of all rows. Returns a description of the violation, if any row reverted. */
  Optional<String> observe(List<AccountRow> rows) {
    Set<Object> ids = rows.stream().map(AccountRow::id).collect(Collectors.toSet());
    return observe(rows, present.keySet().stream().filter(id -> !ids.contains(id)).toList());
  }

  /** Records an incremental read: rows that are neither written nor deleted are unchanged. */
  Optional<String> observe(List<AccountRow> written, Collection<?> deleted) {
    for (Object id : deleted) {
      oldestAllowed.merge(id, present.remove(id).version() + 1, Math::max);
    }
    List<String> reverted = new ArrayList<>();
    for (AccountRow row : written) {
      AccountRow before = present.put(row.id(), row);
      long oldest =
          Math.max(
              oldestAllowed.getOrDefault(row.id(), Long.MIN_VALUE),
              before == null ? Long.MIN_VALUE : before.version());
      if (row.version() < oldest) {
        oldestAllowed.put(row.id(), oldest);
        reverted.add(row + " is older than version " + oldest);
      }
    }
    return reverted.stream()
        .findFirst()
        .map(first -> reverted.size() + " rows went back: " + first);
  }
}
