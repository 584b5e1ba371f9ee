package espelho.connector.postgres.index;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The start-up checks of {@code rebuild_indexes}. They change nothing, and lock no mapped table.
 */
public record IndexRebuildCheck(
    PipelineSettings pipeline, List<TableBinding> tables, CheckFindings findings) {

  /**
   * For a change stream.
   *
   * @param toLoad the tables whose load has yet to begin
   * @param noted the missing indexes that the marker names, by table
   */
  public void checkStream(List<TableBinding> toLoad, Map<TableName, List<String>> noted) {
    inSession(
        session -> {
          List<DroppedIndex> dropped = dropped(session, pipeline, tables);
          for (DroppedIndex index : dropped) {
            checkDropped(session, index);
          }
          checkStillRecorded(session, noted, dropped);
          checkLoads(session, toLoad);
          return true;
        });
  }

  /** For queried tables. Their loads are merges, and only a stream builds indexes. */
  public void checkQueries() {
    if (!pipeline.otherTables().isEmpty()) {
      return;
    }
    if (pipeline.postgres().rebuildIndexes()) {
      findings.warning(
          "rebuild_indexes has no effect on a query source, which truncates no table.",
          "Take it out.");
    }
    inSession(
        session -> {
          for (DroppedIndex index : dropped(session, pipeline, tables)) {
            findings.warning(
                "The index %s was dropped for a stream's load, and a query source does not build it."
                    .formatted(index),
                index.byHand());
          }
          return true;
        });
  }

  /** The indexes that this pipeline has yet to build again. */
  public static List<DroppedIndex> dropped(
      PostgresSession session, PipelineSettings pipeline, List<TableBinding> tables)
      throws SQLException {
    return new DroppedIndexTable(pipeline.postgres().controlSchema(), pipeline.name())
        .read(session, targetsOf(tables));
  }

  private void checkDropped(PostgresSession session, DroppedIndex index) throws SQLException {
    CheckFindings.Finding finding = index.finding();
    if (index.hasTable()) {
      // Only a hint: the web UI shows a start-up warning for as long as the job runs.
      findings.hint(finding.what(), finding.remedy());
      report(store().obstacle(session, index.tableOid));
    } else {
      findings.warning(finding.what(), finding.remedy());
    }
  }

  /**
   * Refuses to start if the marker names missing indexes and {@code dropped_indexes} is gone or
   * unreadable. A row that is merely deleted is no fault: that is how a user gives an index up.
   */
  private void checkStillRecorded(
      PostgresSession session, Map<TableName, List<String>> noted, List<DroppedIndex> dropped)
      throws SQLException {
    if (noted.isEmpty() || !dropped.isEmpty() || store().isReadable(session)) {
      return;
    }
    List<String> lost = new ArrayList<>();
    for (Map.Entry<TableName, List<String>> table : noted.entrySet()) {
      for (String name : table.getValue()) {
        if (!IndexCatalog.isValid(session, table.getKey(), name)) {
          lost.add(name + " on " + table.getKey());
        }
      }
    }
    if (!lost.isEmpty()) {
      findings.problem(
          "These indexes were dropped for a load, and the role finds no definitions in the control_schema %s: %s."
              .formatted(store().schema(), String.join(", ", lost)),
          "Put back the earlier control_schema and the role's USAGE on it, or make them yourself. To go on without them, run with --trust-target.");
    }
  }

  private void checkLoads(PostgresSession session, List<TableBinding> toLoad) throws SQLException {
    List<TableBinding> emptied =
        toLoad.stream()
            .filter(
                table ->
                    table.mode() == TableMode.UPSERT
                        && pipeline.mapping(table.source()).load().method()
                            == LoadPlan.Method.TRUNCATE)
            .toList();
    if (emptied.isEmpty()) {
      return;
    }
    PostgresCatalog.read(
        session,
        catalog -> {
          Map<TableName, CatalogTable> described = catalog.describe(targetsOf(emptied));
          List<CatalogTable> truncated = CatalogTable.truncatable(described.values());
          List<TableName> gaining = new ArrayList<>();
          for (TableBinding binding : emptied) {
            CatalogTable table = described.get(binding.target());
            if (table != null
                && !IndexCatalog.droppable(
                        session, table, binding.key(), pipeline.maxDeadLetters() > 0)
                    .isEmpty()
                && checkTable(session, table, truncated.contains(table))) {
              gaining.add(table.name());
            }
          }
          hint(gaining);
          return true;
        });
  }

  /** Returns whether the setting would drop the table's indexes. */
  private boolean checkTable(PostgresSession session, CatalogTable table, boolean truncated)
      throws SQLException {
    boolean drops = truncated && table.kind() == 'r';
    if (pipeline.postgres().rebuildIndexes() && drops) {
      report(IndexCatalog.missingRight(session, table));
      report(store().obstacle(session, table.oid()));
    } else if (pipeline.postgres().rebuildIndexes()) {
      findings.warning(
          "rebuild_indexes leaves the indexes of %s in place, since %s."
              .formatted(
                  table.name(),
                  truncated
                      ? "it is partitioned"
                      : "a foreign key from outside the load keeps it from being truncated"),
          "To load it faster, drop them yourself, and make them once it is loaded.");
    }
    return drops;
  }

  private void hint(List<TableName> gaining) {
    if (gaining.isEmpty()) {
      return;
    }
    String subject = "the secondary indexes of " + CheckFindings.abbreviate(gaining);
    if (pipeline.postgres().rebuildIndexes()) {
      findings.hint("The load drops " + subject + ",", "and the job builds them again after it.");
    } else {
      findings.hint(
          "The load would maintain " + subject + ".",
          "If it is large, target.rebuild_indexes: true makes it faster.");
    }
  }

  private void report(Optional<CheckFindings.Finding> obstacle) {
    obstacle.ifPresent(it -> findings.problem(it.what(), it.remedy()));
  }

  private void inSession(SessionFactory.SessionWork<Boolean> work) {
    try {
      SessionFactory.withSession(
          pipeline.postgres(), "espelho check", "having its indexes checked", work);
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  private DroppedIndexTable store() {
    return new DroppedIndexTable(pipeline.postgres().controlSchema(), pipeline.name());
  }

  private static List<TableName> targetsOf(List<TableBinding> tables) {
    return tables.stream().map(TableBinding::target).toList();
  }
}
