package espelho.query;

import espelho.config.ExtractionSettings.Mode;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.check.UnmaskedRowCheck;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import espelho.model.TableBinding;
import espelho.query.plan.QueryTable;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadedMasks;
import java.sql.SQLException;
import java.util.List;

/**
 * Checks a change of settings against the rows that even a new load leaves in the target. They may
 * show what a new mask hides, and a row that the load does not recognize would be added again. It
 * queries the target only after such a change.
 */
record KeptRowsCheck(PostgresSession session, QueryTable table) {
  private static final String START_EMPTY =
      "Put it back. Or move those rows elsewhere, so that the table is empty, and change its load_suffix.";

  boolean hasRows() {
    try {
      return session.exists(table.target().only());
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "checking " + table.name());
    }
  }

  /** For a table of which no load is recorded, or that a stream has written since. */
  void checkUnrecordedRows(CheckFindings findings) {
    if (table.mode() != Mode.FULL_REFRESH) {
      refuseClearValues(findings);
    }
  }

  /** For a table that is loaded again, with other masks than its last load's. */
  void checkNewMasks(LoadRecord last, boolean trusted, CheckFindings findings) {
    boolean onlyAdds =
        table.mode() == Mode.APPEND
            || (table.mode() == Mode.UPSERT && table.windowColumn() != null);
    boolean replacesAll =
        !onlyAdds && (table.mode() == Mode.UPSERT || table.mode() == Mode.FULL_REFRESH);
    if (replacesAll || !hasRows()) {
      return;
    }
    if (onlyAdds && !trusted && !recognizesRowsOf(last)) {
      refuse(
          "The setting masks or mask_key has changed",
          " If you have rewritten them to match, run once with --trust-target.",
          findings);
      return;
    }
    refuseClearValues(findings);
    findings.warning(
        "The masks of %s have changed, and the rows that this load does not write again stay as they are."
            .formatted(table.name()),
        "Where they must agree with the new rows, rewrite or delete them.");
  }

  /** For a table whose values depend on a time zone that has changed. */
  void checkNewZone(CheckFindings findings) {
    if (table.appendsWithoutKey() && hasRows()) {
      refuse("source_time_zone has changed", "", findings);
    }
  }

  /** {@code unfilled} are the columns that the table's rows were written without. */
  void checkBounds(List<String> unfilled, CheckFindings findings) {
    for (Column column : table.columns().bounds()) {
      if (table.appendsWithoutKey() && unfilled.contains(column.name())) {
        refuse(
            "The watermark or window is now in the new column " + column.name(),
            " If you have filled that column, run once with --trust-target.",
            findings);
      }
    }
  }

  private void refuseClearValues(CheckFindings findings) {
    if (table.mapping().shaping().hasMasks()) {
      TableBinding masked =
          new TableBinding(
                  table.mapping().source(),
                  table.name(),
                  table.target().targetColumns(),
                  List.of(),
                  table.mapping().columns())
              .withShaping(table.mapping().shaping());
      UnmaskedRowCheck.check(session, masked, findings);
    }
  }

  private boolean recognizesRowsOf(LoadRecord last) {
    LoadedMasks now = LoadedMasks.of(table.mapping().shaping());
    return table.copiedFields().entrySet().stream()
        .filter(
            copy ->
                table.isKeyless()
                    ? !last.lacks(copy.getKey().name())
                    : table.columns().key().contains(copy.getKey()))
        .allMatch(copy -> last.masks().agreesOn(copy.getValue().name(), now));
  }

  private void refuse(String change, String otherRemedy, CheckFindings findings) {
    findings.problem(
        "%s, so a run would not recognize the rows that %s holds, and would add them again."
            .formatted(change, table.name()),
        START_EMPTY + otherRemedy);
  }
}
