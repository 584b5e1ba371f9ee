package espelho.refresh;

import static java.util.Objects.requireNonNull;

import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.job.StateDirLocator;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.progress.ProgressFormat;
import espelho.query.QueryPass;
import espelho.query.QueryPassOptions;
import espelho.query.QueryStartupChecks;
import espelho.report.PluralFormat;
import espelho.state.directory.StateDirectory;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A pipeline's tables with {@code read: query}, checked and ready to be refreshed. It is serialized
 * into the job graph.
 *
 * @param pipeline those tables as a query source
 * @param targets the target of each source table, named as in the catalog
 * @param replacedSuffixes as at submission; see {@link QueryPass#replacedSuffixes}
 * @param besideStream the job also streams tables, whose locks show that it runs
 * @param trustTarget {@code --trust-target}, which covers each table's first refresh
 */
public record RefreshPlan(
    PipelineSettings pipeline,
    Map<TableName, TableName> targets,
    Map<TableName, String> replacedSuffixes,
    StateDirectory stateDirectory,
    boolean besideStream,
    boolean trustTarget,
    Instant submittedAt)
    implements Serializable {

  /**
   * Runs a query source's start-up checks. Empty if there is any problem.
   *
   * @param whole the pipeline with all its tables
   * @param alone it is a problem if another copy of the pipeline is running
   */
  public static Optional<RefreshPlan> check(
      PipelineSettings whole, boolean trustTarget, boolean alone, CheckFindings findings) {
    PipelineSettings queried = whole.queried().orElseThrow();
    StateDirectory directory = StateDirLocator.of(whole);
    QueryPassOptions.Goal goal =
        alone ? QueryPassOptions.Goal.CHECK : QueryPassOptions.Goal.DRY_RUN;
    Instant now = Instant.now();
    try (QueryPass pass =
        new QueryStartupChecks(
                queried,
                directory::claims,
                new QueryPassOptions(goal, false, null, trustTarget),
                now,
                findings)
            .check()
            .orElse(null)) {
      return Optional.ofNullable(pass)
          .map(
              checked ->
                  new RefreshPlan(
                      queried,
                      checked.targets(),
                      checked.replacedSuffixes(),
                      directory,
                      whole.streamed().isPresent(),
                      trustTarget,
                      now));
    }
  }

  /**
   * How many tables are refreshed at once, each on one connection to the target. A stream keeps at
   * least half of {@code max_connections}. Without one, a {@link RefreshLease} takes a connection.
   */
  public static int workers(PipelineSettings queried, boolean besideStream) {
    int connections = queried.postgres().maxConnections();
    int free = besideStream ? connections / 2 : connections - 1;
    return Math.min(queried.tables().size(), free);
  }

  /** As in "refreshes dbo.Rate by query every 10 min". */
  public String summary() {
    List<TableMapping> tables = pipeline.tables();
    return tables.size() == 1
        ? "refreshes %s by query every %s"
            .formatted(
                tables.get(0).source(), ProgressFormat.duration(every(tables.get(0)).toMillis()))
        : "refreshes " + PluralFormat.count(tables.size(), "table") + " by query";
  }

  static Duration every(TableMapping table) {
    return requireNonNull(table.extraction()).every();
  }

  TableName targetOf(TableMapping table) {
    return requireNonNull(targets.get(table.source()));
  }
}
