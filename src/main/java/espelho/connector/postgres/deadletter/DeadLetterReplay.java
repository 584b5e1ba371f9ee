package espelho.connector.postgres.deadletter;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.RejectedRow;
import espelho.connector.postgres.write.TableWriter;
import espelho.deadletter.DeadLetter;
import espelho.encode.EncodedKeyReader;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Applies the open dead letters that now fit, oldest first. It does not take the tables' advisory
 * locks, so the job may keep running.
 */
final class DeadLetterReplay {
  /** Keeps transactions short, since the job's commits wait for them. */
  private static final int TRANSACTION_SIZE = 50;

  private final PostgresSession session;
  private final DeadLetterStore store;
  private final LockedTables tables;
  private final Map<TableName, TableBinding> bindings = new HashMap<>();
  private final Map<Long, String> kept = new TreeMap<>();
  private final Set<TableName> tablesWithKept = new HashSet<>();
  private long cursor;
  private long replayed;

  DeadLetterReplay(PostgresSession session, DeadLetterStore store, List<TableBinding> bindings)
      throws SQLException {
    this.session = session;
    this.store = store;
    tables = LockedTables.read(session, bindings);
    bindings.forEach(binding -> this.bindings.put(binding.source(), binding));
  }

  DeadLetterAdmin.ReplayResult run(DeadLetterAdmin.Guard guard) throws SQLException {
    PostgresSession.Work<Boolean> guarded =
        () -> {
          boolean left = replaySome();
          guard.check(session);
          return left;
        };
    // Repeat while there is progress: a dead letter may free a unique value for an earlier one.
    for (long before = -1; replayed > before && (before < 0 || !kept.isEmpty()); ) {
      before = replayed;
      kept.clear();
      tablesWithKept.clear();
      cursor = 0;
      boolean more = true;
      while (more) {
        more = tables.transaction(session, bindings.keySet(), guarded);
      }
    }
    return new DeadLetterAdmin.ReplayResult(replayed, kept);
  }

  private boolean replaySome() throws SQLException {
    store.lock(session, true);
    session.execute("set constraints all immediate");
    for (int count = 0; count < TRANSACTION_SIZE; count++) {
      StoredDeadLetter stored = store.next(session, cursor).orElse(null);
      if (stored == null) {
        return false;
      }
      cursor = stored.id();
      Optional<String> reasonToKeep = reasonToKeep(stored);
      reasonToKeep = reasonToKeep.isPresent() ? reasonToKeep : apply(stored);
      reasonToKeep.ifPresent(why -> kept.put(stored.id(), why));
      reasonToKeep.ifPresent(why -> tablesWithKept.add(stored.source()));
    }
    return true;
  }

  private Optional<String> reasonToKeep(StoredDeadLetter stored) throws SQLException {
    DeadLetter deadLetter = stored.deadLetter();
    TableBinding binding = bindings.get(stored.source());
    String controlSchema = store.table().name().schema();
    if (deadLetter.key() == null) {
      return Optional.of(
          "It names no row, so nothing shows whether it has been overtaken. Send it again, and dismiss this one.");
    } else if (binding == null || !binding.target().toString().equals(stored.target())) {
      return Optional.of(stored.source() + " is no longer mapped to " + stored.target() + ".");
    } else if (!stored.masksId().equals(StoredDeadLetter.masksId(binding.shaping()))) {
      return Optional.of(
          "It was stored under other masks or another mask_key than the file has now, so its values would be written without the table's masks. Dismiss it.");
    } else if (deadLetter.op() == Op.DELETE && deadLetter.status() != DeadLetter.Status.WHOLE) {
      return Optional.of(
          "It deletes a row that the source has since sent as a load row. Reload the table, or mend that row and dismiss the letter.");
    } else if (tables.stagedLoad(session, stored.source(), controlSchema).exists()) {
      return Optional.of(
          "A staged load of " + binding.target() + " is under way. Replay once it is published.");
    }
    return Optional.empty();
  }

  /** Returns why the dead letter stays open, or empty if it was applied. */
  private Optional<String> apply(StoredDeadLetter stored) throws SQLException {
    TableBinding binding = tables.binding(stored.source());
    TableWriter writer = tables.writer(stored.source());
    Batch row;
    try {
      row = stored.toRow(binding, store.sourceTimeZone());
      if (binding.mode() != TableMode.HISTORY
          && new EncodedKeyReader(binding.key(), store.sourceTimeZone())
              .ofJson(requireNonNull(stored.deadLetter().key()))
              .isEmpty()) {
        return Optional.of(
            "Its key does not fit the key of %s, so nothing shows whether it has been overtaken."
                .formatted(binding.target()));
      }
      writer.attempt(
          session,
          row,
          () -> writer.write(session, row),
          error -> {
            throw RejectedRow.explain(session, writer, row, error);
          });
    } catch (EspelhoException rejection) {
      if (rejection.isTransient()) {
        throw rejection;
      }
      return Optional.of(
          String.valueOf(rejection.getMessage())
              .replace(SourcePosition.SNAPSHOT.toString(), "the letter"));
    }
    store.close(session, "replayed", List.of(stored.id()));
    replayed++;
    if (tablesWithKept.contains(stored.source())) {
      store.supersede(session, writer, stored.source(), stored.id(), List.of(row), List.of());
    }
    return Optional.empty();
  }
}
