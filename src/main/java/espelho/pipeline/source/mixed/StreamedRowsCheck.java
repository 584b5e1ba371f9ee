package espelho.pipeline.source.mixed;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TableClaim;
import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.config.QualitySettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.SqlNames;
import espelho.job.StoredShaping;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Refuses to give a streamed table {@code read: query} and other masks or another filter, if its
 * refreshes would keep the stream's rows. Only the marker says how those were written.
 */
record StreamedRowsCheck(InspectedPipeline queried, CheckFindings findings) {

  static void check(PipelineSettings queried, CheckFindings findings) {
    if (queried.tables().stream().noneMatch(StreamedRowsCheck::keepsRows)) {
      return;
    }
    // The query source's own checks report what is wrong with the target.
    try (InspectedPipeline inspected =
        InspectedPipeline.open(queried, new CheckFindings()).orElse(null)) {
      if (inspected != null) {
        new StreamedRowsCheck(inspected, findings).run();
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  /** Even a full refresh keeps the old row of a key that it quarantines. */
  private static boolean keepsRows(TableMapping table) {
    ExtractionSettings extraction = requireNonNull(table.extraction());
    return extraction.mode() != ExtractionSettings.Mode.FULL_REFRESH
        || extraction.quality().onFail() == QualitySettings.OnFail.QUARANTINE;
  }

  private void run() throws SQLException {
    List<TableClaim> claims = queried.claims(queried.tables()).read();
    for (TableBinding binding : queried.tables()) {
      TableMapping table = queried.mapping(binding);
      if (keepsRows(table)
          && lastStream(binding, claims)
              .filter(it -> StoredShaping.isReshaped(table, it))
              .isPresent()
          && queried.session().exists(SqlNames.quote(binding.target()))) {
        findings.problem(
            "%s was streamed with other masks, another mask_key or another filter, and a refresh would keep those rows beside its own."
                .formatted(binding.target()),
            "Put the setting back, or empty the table. If you have rewritten its rows to match, run once with --trust-target.");
      }
    }
  }

  /** Empty once a refresh has claimed the table. */
  private Optional<ReplicaState> lastStream(TableBinding table, List<TableClaim> claims) {
    return claims.stream()
        .filter(claim -> claim.target().equals(table.target()) && !claim.lineage().isEmpty())
        .filter(claim -> claim.pipeline().equals(queried.pipeline().name()))
        .findFirst()
        .flatMap(
            claim -> queried.state().markers().read().flatMap(it -> it.replicaOf(claim.suffix())));
  }
}
