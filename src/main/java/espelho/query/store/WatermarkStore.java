package espelho.query.store;

import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.query.plan.QueryTable;
import espelho.query.source.Watermark;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A table's saved watermark, in {@code ctrl_ingestion_state}. It is valid only under the suffix,
 * definition and columns that it was saved with.
 */
public final class WatermarkStore {
  private static final String SAVE =
      """
      insert into %s values (?, ?, ?, ?, ?, ?, ?, ?, ?, pg_catalog.now())
      on conflict (target_table) do update
      set (pipeline, suffix, definition, columns, watermark_columns, watermark_types, watermark_values, run_id, updated_at)
        = (excluded.pipeline, excluded.suffix, excluded.definition, excluded.columns, excluded.watermark_columns,
           excluded.watermark_types, excluded.watermark_values, excluded.run_id, excluded.updated_at)
      """;

  /** Stored in place of the definition, followed by the reason why the watermark is invalid. */
  private static final String VOID = "void: ";

  private static final String NEW_SUFFIX = "group_id_suffix or its load_suffix has changed";

  private record Saved(
      String suffix, String definition, List<String> columns, List<String> values) {}

  private final PipelineSettings pipeline;
  private final QueryTable table;
  private final String suffix;
  private @Nullable Watermark watermark;
  private @Nullable String discardReason;
  private boolean newSuffix;

  /** Starts without a watermark, until {@link #load} finds one. */
  public WatermarkStore(PipelineSettings pipeline, QueryTable table) {
    suffix = pipeline.suffix() + "/" + table.mapping().load().suffix();
    this.pipeline = pipeline;
    this.table = table;
  }

  public void load(PostgresSession session) throws SQLException {
    String sql =
        "select suffix, definition, columns, coalesce(watermark_values, '{}') from %s where target_table = ?";
    PostgresSession.RowReader<Saved> reader =
        row -> new Saved(row.getString(1), row.getString(2), texts(row, 3), texts(row, 4));
    session
        .query(sql.formatted(stateTable()), reader, table.name().toString())
        .forEach(this::adopt);
  }

  private void adopt(Saved saved) {
    List<String> added = columns().stream().filter(it -> !saved.columns().contains(it)).toList();
    newSuffix = !saved.suffix().equals(suffix);
    if (newSuffix) {
      discardReason = NEW_SUFFIX;
    } else if (saved.definition().startsWith(VOID)) {
      discardReason = saved.definition().substring(VOID.length());
    } else if (!saved.definition().equals(table.definition())) {
      discardReason = "its source, watermark_columns or filter has changed";
    } else if (table.mode() == ExtractionSettings.Mode.UPSERT && !added.isEmpty()) {
      discardReason = "it has a new column to fill (" + String.join(", ", added) + ")";
    } else if (!saved.values().isEmpty()) {
      watermark = parse(saved.values());
    }
    if (saved.values().isEmpty()) {
      discardReason = null;
    }
  }

  /** Discards the watermark in memory, for a reason other than a change to the pipeline file. */
  public void discard(String reason) {
    if (watermark != null) {
      watermark = null;
      discardReason = reason;
    }
  }

  /** Invalidates the saved watermark, so that it is not used again even if this pass fails. */
  public void invalidateSaved(PostgresSession session, String reason) throws SQLException {
    String sql = "update " + stateTable() + " set definition = ? where target_table = ?";
    session.execute(sql, VOID + reason, table.name().toString());
  }

  /** Treats the suffix as new, even if another pipeline saved the watermark under the same one. */
  public void startOver() {
    newSuffix = true;
    discard(NEW_SUFFIX);
  }

  private Watermark parse(List<String> values) {
    List<SourceColumn> fields = table.watermark();
    try {
      if (values.size() == fields.size()) {
        List<Watermark.Part> parts = new ArrayList<>();
        for (SourceColumn field : fields) {
          parts.add(Watermark.Part.parse(field.kind(), values.get(parts.size())));
        }
        return new Watermark(parts);
      }
    } catch (RuntimeException e) {
      // Reported below without this cause, which would quote the watermark, a row value.
    }
    throw new EspelhoException(
        EspelhoException.Kind.LOST_POSITION,
        "The saved mark of %s cannot be read. Correct watermark_values in %s, or delete that row to read the whole table again."
            .formatted(table.name(), stateTable()));
  }

  /** Both {@code group_id_suffix} and {@code load_suffix}. */
  public String suffix() {
    return suffix;
  }

  public Optional<Watermark> watermark() {
    return Optional.ofNullable(watermark);
  }

  /** The lower bound of the next run: the watermark less the overlap. */
  public Optional<Watermark> nextLowerBound() {
    return watermark()
        .map(it -> it.nextLowerBound(table.settings().overlap(), pipeline.sourceTimeZone()))
        // Rows that are equal in the target can be counted only if they are read together.
        .map(it -> table.appendsWithoutKey() ? it.floorToMicros(table.watermark()) : it);
  }

  /** Why the saved watermark was discarded, if it was. */
  public Optional<String> discardReason() {
    return Optional.ofNullable(discardReason);
  }

  /** Whether the table was last written under another suffix. */
  public boolean startsOver() {
    return newSuffix;
  }

  /** Call it within the transaction that publishes the rows. The watermark never moves back. */
  public void save(PostgresSession session, UUID run, Optional<Watermark> reached)
      throws SQLException {
    Watermark next =
        reached.filter(it -> watermark == null || !it.isSurelyBefore(watermark)).orElse(watermark);
    Object[] values = {
      table.name().toString(),
      pipeline.name(),
      suffix,
      table.definition(),
      columns().toArray(String[]::new),
      table.watermark().stream().map(SourceColumn::name).toArray(String[]::new),
      table.watermark().stream().map(SourceColumn::type).toArray(String[]::new),
      next == null ? null : next.texts(),
      run
    };
    session.execute(SAVE.formatted(stateTable()), values);
    watermark = next;
  }

  /** The names of the columns that the source fills. */
  public List<String> columns() {
    return table.columns().written().stream().map(CatalogTable.Column::name).toList();
  }

  private String stateTable() {
    return new ControlTables(pipeline.postgres().controlSchema()).table("ctrl_ingestion_state");
  }

  private static List<String> texts(ResultSet row, int column) throws SQLException {
    return Arrays.asList((String[]) row.getArray(column).getArray());
  }
}
