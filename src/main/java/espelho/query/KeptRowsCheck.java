package espelho.query;

import espelho.config.ExtractionSettings.Mode;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.model.CheckFindings;
import espelho.query.plan.QueryTable;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadedMasks;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * Checks a change of settings against the rows that even a new load leaves in the target. A row
 * that the load no longer recognizes would be written a second time.
 *
 * @param hasRows queries the target, so it is asked last
 */
record KeptRowsCheck(QueryTable table, BooleanSupplier hasRows, CheckFindings findings) {
  private static final String START_EMPTY =
      "Put it back. Or move those rows elsewhere, so that the table is empty, and change its load_suffix.";

  /** For a table that is loaded again, with other masks than its last load's. */
  void checkMasks(LoadRecord before) {
    boolean addsToOldRows =
        table.mode() == Mode.APPEND
            || (table.mode() == Mode.UPSERT && table.windowColumn() != null);
    if (!keepsOldRows() || !hasRows.getAsBoolean()) {
      return;
    }
    if (addsToOldRows && !masksSameIdentity(before)) {
      refuse("masks or mask_key has changed", START_EMPTY);
    } else {
      findings.warning(
          "The masks of %s have changed, and the rows that this load does not write again keep their old values, even clear ones."
              .formatted(table.name()),
          "Delete those rows, or mask them yourself.");
    }
  }

  /** For a table with masks, of which no load is recorded. */
  void warnOfUnrecordedRows() {
    if (table.mode() != Mode.FULL_REFRESH && hasRows.getAsBoolean()) {
      findings.warning(
          table.name()
              + " holds rows from before its masks were recorded, which may not be masked.",
          "Unless they are, empty the table and change its load_suffix.");
    }
  }

  /** For a table whose values depend on a time zone that has changed. */
  void checkZone() {
    if (table.appendsWithoutKey() && hasRows.getAsBoolean()) {
      refuse("source_time_zone has changed", START_EMPTY);
    }
  }

  /** {@code unfilled} are the columns that the table's rows were written without. */
  void checkBounds(List<String> unfilled) {
    for (Column column : table.columns().bounds()) {
      if (table.appendsWithoutKey() && unfilled.contains(column.name())) {
        refuse(
            "The watermark or window is now in the new column " + column.name(),
            START_EMPTY + " If you have filled that column, run once with --trust-target.");
      }
    }
  }

  private boolean keepsOldRows() {
    return table.mode() != Mode.FULL_REFRESH
        && (table.mode() != Mode.UPSERT || table.windowColumn() != null);
  }

  private boolean masksSameIdentity(LoadRecord before) {
    LoadedMasks now = LoadedMasks.of(table.mapping().shaping());
    return table.copiedFields().entrySet().stream()
        .filter(
            copy ->
                table.isKeyless()
                    ? !before.lacks(copy.getKey().name())
                    : table.columns().key().contains(copy.getKey()))
        .allMatch(copy -> before.masks().agreesOn(copy.getValue().name(), now));
  }

  private void refuse(String change, String remedy) {
    findings.problem(
        "%s, so a run would not recognize the rows that %s holds, and would add them again."
            .formatted(change, table.name()),
        remedy);
  }
}
