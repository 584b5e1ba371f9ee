package espelho.connector.postgres.deadletter;

import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Checks, lists, replays and dismisses a pipeline's dead letters, even while its job runs. */
public final class DeadLetterAdmin {

  /** How many a replay applied and, by id, why each of the others is still open. */
  public record ReplayResult(long applied, Map<Long, String> kept) {}

  /** The open dead letters: their counts by source table, and the oldest ones. */
  public record OpenDeadLetters(Map<TableName, Long> counts, List<DeadLetterSummary> oldest) {
    public long total() {
      return counts.values().stream().mapToLong(Long::longValue).sum();
    }
  }

  /** Runs last in each transaction of a replay, and throws if it must not commit. */
  public interface Guard {
    void check(PostgresSession session) throws SQLException;
  }

  private final PipelineSettings pipeline;
  private final DeadLetterStore store;

  public DeadLetterAdmin(PipelineSettings pipeline) {
    this.pipeline = pipeline;
    store = new DeadLetterStore(pipeline);
  }

  /**
   * The start-up check. Open dead letters are an error for a job without {@code on_bad_record:
   * dead_letter}, since it would not record the changes that supersede them.
   */
  public void check(CheckFindings findings) {
    try {
      long open =
          withSession(
              "checking for dead letters",
              session -> {
                if (pipeline.maxDeadLetters() > 0) {
                  store.table().check(session, findings);
                }
                if (!store.table().isUsable(session)) {
                  return 0L;
                }
                warnOfUnmasked(session, findings);
                return store.totalOpen(session);
              });
      if (open > 0 && pipeline.maxDeadLetters() > 0) {
        findings.warning(describeOpen(open), "Run dead-letters to see them.");
      } else if (open > 0) {
        findings.problem(
            describeOpen(open),
            "Close them with dead-letters --replay or --dismiss-all, or keep on_bad_record: dead_letter.");
      }
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  /** Closed letters keep their content, and only their owner can say that it may go. */
  private void warnOfUnmasked(PostgresSession session, CheckFindings findings) throws SQLException {
    for (TableMapping table : pipeline.tables()) {
      if (table.shaping().hasMasks() && session.exists(store.storedWithoutMasks(table))) {
        findings.warning(
            "Dead letters from before %s had these masks may hold its values in the clear."
                .formatted(table.source()),
            "To erase them, open or closed, run: DELETE FROM "
                + store.storedWithoutMasks(table)
                + ";");
      }
    }
  }

  /**
   * The start-up check for tables that begin with {@code initial_load: skip}. Their rows may be
   * newer or older than their dead letters, and only the operator knows which.
   */
  public void checkAdopted(List<TableBinding> adopted, CheckFindings findings) {
    List<TableBinding> overwritable =
        adopted.stream().filter(table -> table.mode() != TableMode.HISTORY).toList();
    if (overwritable.isEmpty()) {
      return;
    }
    try {
      withSession(
          "checking for dead letters", session -> checkAdopted(session, overwritable, findings));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  private boolean checkAdopted(
      PostgresSession session, List<TableBinding> tables, CheckFindings findings)
      throws SQLException {
    if (!store.table().isUsable(session)) {
      return false;
    }
    for (TableBinding table : tables) {
      for (String name : store.pipelinesWithOpen(session, table)) {
        findings.problem(
            "Table %s begins with initial_load: skip, but the pipeline %s has open dead letters for it, whose replay could overwrite newer rows."
                .formatted(table.source(), name),
            "If %s has been filled anew since, close them with dead-letters --dismiss; if not, with --replay. Or take initial_load: skip out, to load it."
                .formatted(table.target()));
      }
    }
    return true;
  }

  /** Counts and lists open dead letters. Empty if the table is missing or not usable. */
  public Optional<OpenDeadLetters> listOpen(int limit) {
    return withSession(
        "listing dead letters",
        session ->
            store.table().isUsable(session)
                ? Optional.of(
                    new OpenDeadLetters(store.countOpen(session), store.list(session, limit)))
                : Optional.empty());
  }

  /** Zero if the table is missing, or the role may not use it. */
  public long countOpen() {
    return listOpen(0).map(OpenDeadLetters::total).orElse(0L);
  }

  /** The sentence that reports this many open dead letters. */
  public static String describeOpen(long open) {
    return "The replica lacks what is in %s open dead %s"
        .formatted(open, open == 1 ? "letter." : "letters.");
  }

  public TableName table() {
    return store.table().name();
  }

  public ReplayResult replay(List<TableBinding> bindings, Guard guard) {
    return withSession(
        "replaying dead letters",
        session -> new DeadLetterReplay(session, store, bindings).run(guard));
  }

  /** Closes dead letters without applying them, and returns how many were open. */
  public long dismiss(List<Long> ids) {
    return withSession(
        "dismissing dead letters", session -> store.close(session, "dismissed", ids));
  }

  public long dismissAll() {
    return withSession("dismissing dead letters", session -> store.closeAll(session, "dismissed"));
  }

  private <T> T withSession(String doing, SessionFactory.SessionWork<T> work) {
    return SessionFactory.withSession(pipeline.postgres(), "espelho dead-letters", doing, work);
  }
}
