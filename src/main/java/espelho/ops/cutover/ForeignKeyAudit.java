package espelho.ops.cutover;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TableShaping;
import espelho.ops.InspectedPipeline;
import espelho.ops.ParallelStatements;
import espelho.ops.ToolProgressListener;
import espelho.ops.schema.plan.TargetForeignKey;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Looks for orphan rows under the target's foreign keys. The job writes as a replica, so PostgreSQL
 * has not checked them, whatever its catalog says; and a dump with an orphan cannot be restored.
 */
record ForeignKeyAudit(
    InspectedPipeline inspected, MessageReporter reporter, ToolProgressListener progress) {
  /** From best to worst. */
  enum Result {
    SOUND,
    /** The role may not read all rows of a table under a validated foreign key. */
    UNCHECKED,
    VIOLATED
  }

  Result run() {
    try {
      List<TargetForeignKey> keys =
          TargetForeignKey.touching(inspected.session(), inspected.targets());
      Queue<Result> results = new ConcurrentLinkedQueue<>();
      ParallelStatements.run(
          inspected,
          inspected.pipeline().postgres().maxConnections(),
          // A policy then raises an error, where it would hide a parent or an orphan.
          worker -> worker.session.execute("set row_security = off"),
          keys.stream()
              .<ParallelStatements.Task>map(key -> worker -> results.add(check(key, worker)))
              .toList(),
          progress);
      Result worst = results.stream().max(Comparator.naturalOrder()).orElse(Result.SOUND);
      if (worst == Result.SOUND && !keys.isEmpty()) {
        reporter.info("Checked " + PluralFormat.count(keys.size(), "foreign key") + ".");
      }
      return worst;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "checking its foreign keys");
    }
  }

  private Result check(TargetForeignKey key, ParallelStatements.Worker worker) throws SQLException {
    String subject = "foreign key " + key.name() + " of " + key.table();
    Optional<String> orphans;
    try {
      orphans = worker.show("checking the " + subject, () -> key.findOrphans(worker.session));
    } catch (SQLException e) {
      if (!PostgresErrors.state(e).equals(PostgresErrors.NO_PRIVILEGE)) {
        throw e;
      }
      reporter.warn(
          "Warning: The %s could not be checked: %s.\n  Exempt the role from any row-level security, and run: GRANT SELECT ON %s, %s TO %s;"
              .formatted(
                  subject,
                  PostgresErrors.describe(e),
                  SqlNames.quote(key.table()),
                  SqlNames.quote(key.parent()),
                  SqlNames.quote(worker.session.role())));
      return key.validated() ? Result.UNCHECKED : Result.SOUND;
    }
    if (orphans.isEmpty()) {
      return Result.SOUND;
    } else if (!key.validated()) {
      reporter.info(
          "The %s is NOT VALID, and cannot be validated.\n  %s".formatted(subject, orphans.get()));
      return Result.SOUND;
    }
    String name = SqlNames.quote(key.name());
    reporter.info(
        """
        The %s is marked valid, and is violated, so a dump could not be restored.
          %s
          %s; or keep them, and run: ALTER TABLE %s DROP CONSTRAINT %s, ADD CONSTRAINT %s %s NOT VALID;"""
            .formatted(
                subject,
                orphans.get(),
                remedy(key),
                SqlNames.quote(key.table()),
                name,
                name,
                key.definition()));
    return Result.VIOLATED;
  }

  /** Rows that are sound at the source can be orphans in a replica that holds less. */
  private String remedy(TargetForeignKey key) {
    if (shaping(key.parent()).filter() != null) {
      return "The filter of %s may leave their parents out. Filter both tables alike, or correct those rows at the source"
          .formatted(key.parent());
    } else if (shaping(key.table()).hasMasks() || shaping(key.parent()).hasMasks()) {
      return "A masked value matches only if both sides are hashed, and spelt alike at the source. Correct the masks, or those rows at the source";
    }
    return "Correct those rows at the source";
  }

  private TableShaping shaping(TableName target) {
    return inspected.tables().stream()
        .filter(table -> table.target().equals(target))
        .findAny()
        .map(TableBinding::shaping)
        .orElse(TableShaping.NONE);
  }
}
