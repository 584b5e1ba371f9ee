package espelho.query.store;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.control.ControlSchema;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Reads and writes {@link LoadRecord}s in {@code ctrl_ingestion_targets}. Its rows have their own
 * format number, so that release 0.1.0, which lacks this table, still accepts the other control
 * tables.
 */
public final class LoadRecordTable {
  static final String NAME = "ctrl_ingestion_targets";
  private static final int FORMAT = 1;

  /** The same, with a row in {@link LoadedMasksTable}. A release without masks refuses it. */
  private static final int MASKED_FORMAT = 2;

  /** A dump writes a regclass as a name, so it survives a restore, but not DROP and CREATE. */
  private static final String DEFINITION =
      """
      create table %s (
        pipeline text, target_table text, format smallint not null,
        suffix text not null, used_suffixes text[] not null, columns text[] not null,
        relation regclass, files text[], primary_key text[], time_zone text,
        unfilled text[] not null, truncated boolean not null, updated_at timestamptz not null,
        primary key (pipeline, target_table))""";

  /** Derives load records from the watermarks that release 0.1.0 saved. */
  private static final String FROM_WATERMARKS =
      """
      select pipeline, target_table, 1 as format, suffix, array[pg_catalog.split_part(suffix, '/', 1)] as used_suffixes, columns,
        null::pg_catalog.regclass as relation, null::text[] as files, null::text[] as primary_key, null as time_zone,
        '{}'::text[] as unfilled, false as truncated, updated_at
      from %s""";

  private static final String SAVE =
      """
      insert into %s values (?, ?, ?, ?, ?, ?, ?::pg_catalog.oid, ?, ?, ?, ?, ?, pg_catalog.clock_timestamp())
      on conflict (pipeline, target_table) do update
      set (format, suffix, used_suffixes, columns, relation, files, primary_key, time_zone, unfilled, truncated, updated_at)
        = (excluded.format, excluded.suffix, excluded.used_suffixes, excluded.columns, excluded.relation, excluded.files,
           excluded.primary_key, excluded.time_zone, excluded.unfilled, excluded.truncated, excluded.updated_at)
      """;

  private static final String MARK_COMPLETE =
      """
      update %s set files = ?, unfilled = '{}', truncated = false
      where pipeline = ? and target_table = ? and relation = ?::pg_catalog.oid
        and (truncated or unfilled <> '{}' or files <> ?::text[])
      """;

  private final PostgresSession session;
  private final ControlTables schema;
  private final String table;

  /** Requires the other control tables to exist. */
  public LoadRecordTable(PostgresSession session, ControlTables schema) {
    this.session = session;
    this.schema = schema;
    table = schema.table(NAME);
  }

  /** Call it within the transaction that creates the other control tables. */
  void create() throws SQLException {
    if (!exists()) {
      schema.addTable(session, NAME, DEFINITION);
      session.execute("insert into " + table + " " + fromWatermarks());
    }
  }

  /** By target table, the record of each pipeline that has loaded it, the latest first. */
  public Map<String, List<LoadRecord>> read(Collection<TableName> targets) throws SQLException {
    String sql =
        "select *, relation::pg_catalog.oid as relation_oid from (%s) r where target_table = any (?::text[]) order by updated_at desc"
            .formatted(exists() ? "table " + table : fromWatermarks());
    Object names = targets.stream().map(TableName::toString).toArray(String[]::new);
    List<LoadRecord> records = session.query(sql, this::record, names);
    Map<List<String>, LoadedMasks> masks =
        records.stream().anyMatch(LoadRecord::isMasked)
            ? new LoadedMasksTable(session, schema).read(names)
            : Map.of();
    return records.stream()
        .map(
            it ->
                it.isMasked()
                    ? it.withMasks(
                        masks.getOrDefault(List.of(it.pipeline(), it.target()), it.masks()))
                    : it)
        .collect(Collectors.groupingBy(LoadRecord::target));
  }

  /** The record of whichever pipeline loaded the table last. */
  public Optional<LoadRecord> latest(TableName target) throws SQLException {
    return read(List.of(target)).values().stream().flatMap(List::stream).findFirst();
  }

  /** Call it within a transaction. */
  public void save(LoadRecord record) throws SQLException {
    if (record.isMasked()) {
      new LoadedMasksTable(session, schema).save(record);
    }
    LoadRecord.Basis basis = requireNonNull(record.basis());
    session.execute(
        SAVE.formatted(table),
        record.pipeline(),
        record.target(),
        record.isMasked() ? MASKED_FORMAT : FORMAT,
        record.suffix(),
        array(record.usedSuffixes()),
        array(record.columns()),
        basis.storage().relation(),
        array(basis.storage().files()),
        array(basis.primaryKey()),
        basis.zone().getId(),
        array(record.unfilled()),
        record.truncated());
  }

  /** Clears the warnings about a table that verify found complete with this storage. */
  public void markComplete(String pipeline, TableName target, TableStorageIdentity storage)
      throws SQLException {
    if (exists()) {
      String[] files = array(storage.files());
      String sql = MARK_COMPLETE.formatted(table);
      session.execute(sql, files, pipeline, target.toString(), storage.relation(), files);
    }
  }

  private LoadRecord record(ResultSet row) throws SQLException {
    if (row.getInt("format") > MASKED_FORMAT) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          table + " was written by a later release of Espelho. Run that release.");
    }
    return new LoadRecord(
        row.getString("pipeline"),
        row.getString("target_table"),
        row.getString("suffix"),
        ResultArrays.texts(row, "used_suffixes"),
        ResultArrays.texts(row, "columns"),
        row.getString("relation") == null
            ? null
            : new LoadRecord.Basis(
                new TableStorageIdentity(
                    row.getLong("relation_oid"), ResultArrays.texts(row, "files")),
                ResultArrays.texts(row, "primary_key"),
                ZoneId.of(row.getString("time_zone"))),
        ResultArrays.texts(row, "unfilled"),
        row.getBoolean("truncated"),
        row.getInt("format") == MASKED_FORMAT ? LoadedMasks.UNKNOWN : LoadedMasks.NONE);
  }

  private String fromWatermarks() {
    return FROM_WATERMARKS.formatted(schema.table("ctrl_ingestion_state"));
  }

  private boolean exists() throws SQLException {
    return ControlSchema.hasTable(session, schema.name(), NAME);
  }

  private static String[] array(List<String> texts) {
    return texts.toArray(String[]::new);
  }
}
