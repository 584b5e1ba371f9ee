package espelho.model;

import java.io.Serializable;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The last position reached in each log, inclusive. An absent log has not been read yet. */
public record LogPositions(Map<String, LogPosition> byLog) implements Serializable {

  public static final LogPositions NONE = new LogPositions(Map.of());

  public LogPositions {
    byLog = Collections.unmodifiableMap(new TreeMap<>(byLog));
  }

  public static LogPositions of(Collection<? extends LogPosition> positions) {
    Map<String, LogPosition> furthest = new HashMap<>();
    for (LogPosition position : positions) {
      furthest.merge(position.log(), position, (known, next) -> next.isAfter(known) ? next : known);
    }
    return new LogPositions(furthest);
  }

  public Collection<LogPosition> all() {
    return byLog.values();
  }

  public boolean isEmpty() {
    return byLog.isEmpty();
  }

  public boolean covers(LogPosition position) {
    LogPosition reached = byLog.get(position.log());
    return reached != null && !position.isAfter(reached);
  }

  public boolean covers(LogPositions other) {
    return other.all().stream().allMatch(this::covers);
  }

  /** The later position of the two, for each log. */
  public LogPositions max(LogPositions other) {
    return of(Stream.concat(all().stream(), other.all().stream()).toList());
  }
}
