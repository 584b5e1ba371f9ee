package espelho.connector.postgres.index;

import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import espelho.model.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which dropped index is built next, and how. Tables go by their source names. Any thread
 * may call it.
 *
 * <p>Plain builds are much the faster, and several can share a table, but they keep its writers
 * out. So they are for a table that is quiet. Concurrent builds on one table would wait for each
 * other, or deadlock, so they take turns.
 */
final class BuildQueue {
  /** A table is quiet if no commit has written to it for so long, not counting its load. */
  private static final Duration QUIET = Duration.ofSeconds(30);

  /** The pause after a failure, which doubles with each further transient one. */
  private static final Duration FIRST_PAUSE = Duration.ofMillis(500);

  /** With their pauses, these take two minutes. */
  private static final int MAX_TRANSIENT_FAILURES = 9;

  /** On a busy table, an overdue build may meet a newer duplicate, which would pass too. */
  private static final int MAX_OVERDUE_FAILURES = 3;

  /** An index to build. */
  private static final class Entry {
    final DroppedIndex index;

    /** Null if its table is no longer mapped, so that anyone may be writing to it. */
    final @Nullable TableName source;

    @Nullable Attempt attempt;
    @Nullable EspelhoException failure;
    long notBeforeMillis;
    int transientFailures;

    /** When its table's rows were first seen to keep it from being built. */
    @Nullable Long conflictSinceMillis;

    boolean writtenSinceAttempt;
    boolean overdue;
    int overdueFailures;

    Entry(DroppedIndex index, @Nullable TableName source) {
      this.index = index;
      this.source = source;
    }

    boolean hasFailedAs(Kind kind) {
      return attempt == null && failure != null && failure.kind() == kind;
    }

    boolean isHopeless() {
      if (hasFailedAs(Kind.BAD_RECORD)) {
        return source == null
            || (overdue && (!writtenSinceAttempt || overdueFailures >= MAX_OVERDUE_FAILURES));
      }
      return hasFailedAs(Kind.MISCONFIGURED) || transientFailures >= MAX_TRANSIENT_FAILURES;
    }
  }

  /** A build that a session is to run. */
  static final class Attempt {
    final boolean concurrently;
    private final Entry entry;
    private final long startMillis;
    private final boolean overdue;
    private boolean cancelled;

    /** The server process that runs it. */
    final int backend;

    private Attempt(Entry entry, boolean concurrently, int backend, long startMillis) {
      this.entry = entry;
      this.concurrently = concurrently;
      this.backend = backend;
      this.startMillis = startMillis;
      overdue = entry.overdue;
    }

    DroppedIndex index() {
      return entry.index;
    }
  }

  private final LongSupplier clockMillis;
  private final List<Entry> entries = new ArrayList<>();

  /** The tables that have their rows. */
  private Set<TableName> loaded = Set.of();

  /** The tables that the commit in hand writes to, and those that it alters. */
  private final Set<TableName> writing = new HashSet<>();

  private final Set<TableName> altering = new HashSet<>();
  private final Map<TableName, Long> writtenAtMillis = new HashMap<>();
  private boolean started;

  BuildQueue(LongSupplier clockMillis) {
    this.clockMillis = clockMillis;
  }

  /** Does nothing if it has this index already. */
  synchronized boolean add(DroppedIndex index, @Nullable TableName source) {
    return entries.stream().noneMatch(entry -> entry.index.id == index.id)
        && entries.add(new Entry(index, source));
  }

  /** The indexes that are not built yet, by their tables' names in the target. */
  synchronized Map<TableName, List<String>> missing() {
    Map<TableName, List<String>> missing = new TreeMap<>();
    entries.forEach(
        entry ->
            missing
                .computeIfAbsent(entry.index.table(), table -> new ArrayList<>())
                .add(entry.index.name()));
    return missing;
  }

  synchronized boolean isEmpty() {
    return entries.isEmpty();
  }

  /**
   * Notes that a commit is about to write to these tables, or to alter them. Returns the attempts
   * that it would wait for, whose sessions the caller must end.
   */
  synchronized List<Attempt> giveWay(Collection<TableName> sources, boolean alters) {
    writing.addAll(sources);
    if (alters) {
      altering.addAll(sources);
    }
    List<Attempt> inTheWay = new ArrayList<>();
    for (Entry entry : entries) {
      Attempt attempt = entry.attempt;
      if (entry.source != null && sources.contains(entry.source)) {
        entry.writtenSinceAttempt = true;
        if (attempt != null && !attempt.cancelled && (alters || !attempt.concurrently)) {
          attempt.cancelled = true;
          inTheWay.add(attempt);
        }
      }
    }
    return inTheWay;
  }

  /**
   * Called between commits. Returns, for each table whose rows keep an index from being built,
   * since when.
   *
   * @param overdueMillis conflicts that arose then or earlier are overdue
   */
  synchronized Map<TableName, Long> afterCommit(
      Set<TableName> nowLoaded, long nowMillis, long overdueMillis) {
    writing.stream()
        .filter(loaded::contains)
        .forEach(table -> writtenAtMillis.put(table, clockMillis.getAsLong()));
    writing.clear();
    altering.clear();
    loaded = Set.copyOf(nowLoaded);
    started = true;
    Map<TableName, Long> conflicts = new HashMap<>();
    for (Entry entry : entries) {
      if (entry.conflictSinceMillis == null && entry.hasFailedAs(Kind.BAD_RECORD)) {
        entry.conflictSinceMillis = nowMillis;
      }
      if (entry.conflictSinceMillis != null && entry.source != null) {
        entry.overdue |= entry.conflictSinceMillis <= overdueMillis;
        if (!entry.overdue) {
          conflicts.merge(entry.source, entry.conflictSinceMillis, Math::min);
        }
      }
    }
    return conflicts;
  }

  synchronized boolean hasWork() {
    return startable().findAny().isPresent();
  }

  /** The next build, if any may start now, for the session of this server process. */
  synchronized Optional<Attempt> take(int backend) {
    return startable()
        .findFirst()
        .map(
            entry -> {
              entry.writtenSinceAttempt = writing.contains(entry.source);
              entry.attempt =
                  new Attempt(entry, !isQuiet(entry.source), backend, clockMillis.getAsLong());
              return entry.attempt;
            });
  }

  /** Returns false if the attempt was cancelled, so that its session is being ended. */
  synchronized boolean end(Attempt attempt, @Nullable EspelhoException failure) {
    Entry entry = attempt.entry;
    long now = clockMillis.getAsLong();
    entry.attempt = null;
    if (failure == null) {
      entries.remove(entry);
    } else if (!attempt.cancelled) {
      entry.failure = failure;
      entry.transientFailures = failure.isTransient() ? entry.transientFailures + 1 : 0;
      entry.overdueFailures += attempt.overdue && !failure.isTransient() ? 1 : 0;
      // Waiting as long as the attempt took leaves the server half of its time.
      entry.notBeforeMillis =
          now
              + Math.max(
                  now - attempt.startMillis,
                  FIRST_PAUSE.toMillis() << Math.max(0, entry.transientFailures - 1));
    }
    return !attempt.cancelled;
  }

  /** The failures that no further attempt would mend, once all else that can be built is. */
  synchronized List<EspelhoException> finalFailures() {
    return hasWork() || entries.stream().anyMatch(entry -> entry.attempt != null)
        ? List.of()
        : entries.stream()
            .filter(Entry::isHopeless)
            .flatMap(entry -> Stream.ofNullable(entry.failure))
            .toList();
  }

  private Stream<Entry> startable() {
    long now = clockMillis.getAsLong();
    return entries.stream()
        .filter(entry -> started && entry.attempt == null && !entry.isHopeless())
        .filter(
            entry ->
                entry.source == null
                    || (loaded.contains(entry.source) && !altering.contains(entry.source)))
        .filter(entry -> entry.failure == null || now >= entry.notBeforeMillis)
        .filter(entry -> entry.writtenSinceAttempt || !entry.hasFailedAs(Kind.BAD_RECORD))
        .filter(this::fitsBesideRunningBuilds);
  }

  private boolean fitsBesideRunningBuilds(Entry wanted) {
    return entries.stream()
        .filter(entry -> entry.index.tableOid == wanted.index.tableOid)
        .flatMap(entry -> Stream.ofNullable(entry.attempt))
        .allMatch(running -> !running.concurrently && isQuiet(wanted.source));
  }

  private boolean isQuiet(@Nullable TableName source) {
    Long writtenAt = writtenAtMillis.get(source);
    return source != null
        && !writing.contains(source)
        && (writtenAt == null || clockMillis.getAsLong() - writtenAt >= QUIET.toMillis());
  }
}
