package espelho.query.store;

import espelho.connector.postgres.control.ControlSchema;
import espelho.connector.postgres.session.PostgresSession;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/**
 * Holds the {@link LoadedMasks} of load records, in {@code ctrl_ingestion_masks}. It is a table of
 * its own, created when first needed, because only an owner could add columns to the records'.
 */
record LoadedMasksTable(PostgresSession session, ControlTables schema) {
  static final String NAME = "ctrl_ingestion_masks";

  private static final String DEFINITION =
      """
      create table %s (
        pipeline text, target_table text, masks text not null, key_fingerprint text not null,
        primary key (pipeline, target_table))""";

  private static final String SAVE =
      """
      insert into %s values (?, ?, ?, ?) on conflict (pipeline, target_table) do update
      set (masks, key_fingerprint) = (excluded.masks, excluded.key_fingerprint)""";

  /** By pipeline and target table. */
  Map<List<String>, LoadedMasks> read(Object targets) throws SQLException {
    return !exists()
        ? Map.of()
        : session.queryMap(
            "select * from " + schema.table(NAME) + " where target_table = any (?::text[])",
            row -> List.of(row.getString("pipeline"), row.getString("target_table")),
            row -> new LoadedMasks(row.getString("masks"), row.getString("key_fingerprint")),
            targets);
  }

  /** Call it within the transaction that saves the record. */
  void save(LoadRecord record) throws SQLException {
    if (!exists()) {
      ControlSchema.create(session, schema.name());
      // Another pipeline may have created it while this one waited for the lock.
      if (!exists()) {
        schema.addTable(session, NAME, DEFINITION);
      }
    }
    session.execute(
        SAVE.formatted(schema.table(NAME)),
        record.pipeline(),
        record.target(),
        record.masks().masks(),
        record.masks().key());
  }

  private boolean exists() throws SQLException {
    return ControlSchema.hasTable(session, schema.name(), NAME);
  }
}
