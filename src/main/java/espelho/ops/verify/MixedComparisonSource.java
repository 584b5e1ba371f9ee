package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.model.CheckFindings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Compares a pipeline's streamed tables through one source, and its queried tables through another.
 */
public final class MixedComparisonSource implements ComparisonSource {
  private record Part(ComparisonSource source, List<TableName> tables) {}

  private final List<Part> parts = new ArrayList<>();

  /** Only these are waited for, so that a queried table does not wait for the capture job. */
  private final Set<Part> compared = new LinkedHashSet<>();

  public MixedComparisonSource(
      InspectedPipeline inspected,
      Factory streamed,
      Factory queried,
      ToolProgressListener listener) {
    inspected
        .streamed()
        .ifPresent(part -> parts.add(new Part(streamed.open(part, listener), part.sources())));
    inspected
        .queried()
        .ifPresent(part -> parts.add(new Part(queried.open(part, listener), part.sources())));
  }

  @Override
  public void check(List<TableBinding> tables, CheckFindings findings) {
    for (Part part : parts) {
      List<TableBinding> own =
          tables.stream().filter(table -> part.tables.contains(table.source())).toList();
      if (!own.isEmpty()) {
        part.source.check(own, findings);
      }
    }
  }

  @Override
  public Optional<String> reasonToSkip(TableBinding table) {
    return partOf(table).source.reasonToSkip(table);
  }

  @Override
  public ComparisonTable open(TableBinding table, CatalogTable target, TableComparisonReport report)
      throws SQLException {
    compared.add(partOf(table));
    return partOf(table).source.open(table, target, report);
  }

  @Override
  public void awaitTargetCaughtUp() {
    compared.forEach(part -> part.source.awaitTargetCaughtUp());
  }

  @Override
  public void recordVerified(List<TableComparisonReport> tables) throws SQLException {
    for (Part part : compared) {
      part.source.recordVerified(
          tables.stream().filter(table -> part.tables.contains(table.source())).toList());
    }
  }

  private Part partOf(TableBinding table) {
    return parts.stream().filter(it -> it.tables.contains(table.source())).findAny().orElseThrow();
  }

  @Override
  public void close() {
    parts.forEach(part -> part.source.close());
  }
}
