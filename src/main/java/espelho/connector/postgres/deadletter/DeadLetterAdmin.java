package espelho.connector.postgres.deadletter;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What an operator does with a pipeline's dead letters, whether or not its job is running. */
public final class DeadLetterAdmin {

  /**
   * @param kept by id, why each of the others is still open
   */
  public record Replayed(long applied, Map<Long, String> kept) {}

  /**
   * @param counts by source table
   */
  public record Open(Map<TableName, Long> counts, List<DeadLetterSummary> oldest) {
    public long total() {
      return counts.values().stream().mapToLong(Long::longValue).sum();
    }
  }

  /** The last step of each of a replay's transactions, which throws if it must not commit. */
  public interface Guard {
    void check(PostgresSession session) throws SQLException;
  }

  private final PipelineSettings pipeline;
  private final DeadLetterStore box;

  public DeadLetterAdmin(PipelineSettings pipeline) {
    this.pipeline = pipeline;
    box = new DeadLetterStore(pipeline);
  }

  /**
   * The start-up check. A job that keeps no letters would not note what it overtakes of earlier
   * ones.
   */
  public void check(Findings findings) {
    try {
      long open =
          connected(
              "checking for dead letters",
              session -> {
                if (pipeline.maxDeadLetters() > 0) {
                  box.table().check(session, findings);
                }
                return box.table().isUsable(session) ? box.totalOpen(session) : 0;
              });
      if (open > 0 && pipeline.maxDeadLetters() > 0) {
        findings.warning(lack(open), "Run dead-letters to see them.");
      } else if (open > 0) {
        findings.problem(
            lack(open),
            "Close them with dead-letters --replay or --dismiss-all, or keep on_bad_record: dead_letter.");
      }
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  /**
   * The start-up check for tables that begin with {@code initial_load: skip}. Their rows may be
   * newer than their letters or may still lack them, and only the operator knows which.
   */
  public void checkAdopted(List<TableBinding> adopted, Findings findings) {
    List<TableBinding> overwritable =
        adopted.stream().filter(table -> table.mode() != TableMode.HISTORY).toList();
    if (overwritable.isEmpty()) {
      return;
    }
    try {
      connected(
          "checking for dead letters",
          session -> {
            if (box.table().isUsable(session)) {
              for (TableBinding table : overwritable) {
                box.pipelinesOwing(session, table)
                    .forEach(name -> refuseAdoption(table, name, findings));
              }
            }
            return true;
          });
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  private static void refuseAdoption(TableBinding table, String owing, Findings findings) {
    findings.problem(
        "Table %s begins with initial_load: skip, but the pipeline %s has open dead letters for it, whose replay could overwrite newer rows."
            .formatted(table.source(), owing),
        "If %s has been filled anew since, close them with dead-letters --dismiss; if not, with --replay. Or take initial_load: skip out, to load it."
            .formatted(table.target()));
  }

  /** Empty if the table is missing, or closed to the role. */
  public Optional<Open> open(int most) {
    return connected(
        "listing dead letters",
        session ->
            box.table().isUsable(session)
                ? Optional.of(new Open(box.countOpen(session), box.list(session, most)))
                : Optional.empty());
  }

  /** None if the table is missing, or closed to the role. */
  public long countOpen() {
    return open(0).map(Open::total).orElse(0L);
  }

  /** What that many open letters mean, as a sentence. */
  public static String lack(long open) {
    return "The replica lacks what is in "
        + open
        + " open dead "
        + (open == 1 ? "letter." : "letters.");
  }

  public TableName table() {
    return box.table().name();
  }

  public Replayed replay(List<TableBinding> bindings, Guard guard) {
    return connected(
        "replaying dead letters",
        session -> new DeadLetterReplay(session, box, bindings).run(guard));
  }

  /** Closes letters without applying them, and returns how many were open. */
  public long dismiss(List<Long> ids) {
    return connected("dismissing dead letters", session -> box.close(session, "dismissed", ids));
  }

  public long dismissAll() {
    return connected("dismissing dead letters", session -> box.closeAll(session, "dismissed"));
  }

  private <T> T connected(String doing, SessionFactory.SessionWork<T> work) {
    return SessionFactory.withSession(pipeline.target(), "espelho dead-letters", doing, work);
  }
}
