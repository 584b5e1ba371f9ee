package espelho.lab.soak;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What a reader has seen of one table's rows. None may go back in time, or return once deleted. */
final class ObservedRowVersions {
  /** For keys that were deleted or have gone back. Any other may not be older than its row. */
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

  /** Takes a read of all rows, and describes one that has gone back, if there is one. */
  Optional<String> follow(List<AccountRow> rows) {
    Set<Object> ids = rows.stream().map(AccountRow::id).collect(Collectors.toSet());
    return follow(rows, present.keySet().stream().filter(id -> !ids.contains(id)).toList());
  }

  /** The same, for a read in which all other rows are as they were. */
  Optional<String> follow(List<AccountRow> written, Collection<?> deleted) {
    for (Object id : deleted) {
      oldestAllowed.merge(id, present.remove(id).version() + 1, Math::max);
    }
    List<String> behind = new ArrayList<>();
    for (AccountRow row : written) {
      AccountRow before = present.put(row.id(), row);
      long oldest =
          Math.max(
              oldestAllowed.getOrDefault(row.id(), Long.MIN_VALUE),
              before == null ? Long.MIN_VALUE : before.version());
      if (row.version() < oldest) {
        oldestAllowed.put(row.id(), oldest);
        behind.add(row + " is older than version " + oldest);
      }
    }
    return behind.stream().findFirst().map(first -> behind.size() + " rows went back: " + first);
  }
}
