package espelho.lab.sqlserver.engine;

import java.time.LocalDateTime;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** The capture job's latest scan sessions, for sys.dm_cdc_log_scan_sessions. */
final class ScanHistory {
  private static final int KEPT_SESSIONS = 32;

  private final Deque<ScanSession> sessions = new ArrayDeque<>();

  /** Records a scan, given the commit times of the transactions that it captured. */
  void add(LocalDateTime now, List<LocalDateTime> commits) {
    ScanSession last = sessions.peekLast();
    int id = last == null ? 1 : last.id() + 1;
    if (!commits.isEmpty()) {
      sessions.add(
          new ScanSession(id, now, now, commits.size(), 0, commits.get(commits.size() - 1)));
    } else if (last != null && last.emptyScans() > 0) {
      sessions.removeLast();
      sessions.add(new ScanSession(last.id(), last.start(), now, 0, last.emptyScans() + 1, null));
    } else {
      sessions.add(new ScanSession(id, now, now, 0, 1, null));
    }
    if (sessions.size() > KEPT_SESSIONS) {
      sessions.removeFirst();
    }
  }

  List<ScanSession> list() {
    return List.copyOf(sessions);
  }

  void clear() {
    sessions.clear();
  }
}
