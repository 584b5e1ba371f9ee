package espelho.lab.postgres;

/**
 * SQL that leaves in the catalog what TimescaleDB does, which Debian 12 and conda-forge do not
 * package. Unlike the extension, it routes no insert to a chunk.
 */
public final class TimescaleStandIn {
  /** The columns and grants that matter, as in the extension's {@code sql/pre_install}. */
  public static final String CATALOG =
      """
      create schema _timescaledb_catalog; create schema _timescaledb_internal;
      create table _timescaledb_catalog.hypertable (id serial primary key, schema_name name not null, table_name name not null);
      grant usage on schema _timescaledb_catalog, _timescaledb_internal to public;
      grant select on _timescaledb_catalog.hypertable to public;
      """;

  private TimescaleStandIn() {}

  /** As {@code create_hypertable} on an empty table. */
  public static String register(String schema, String table) {
    return "insert into _timescaledb_catalog.hypertable (schema_name, table_name) values ('%s', '%s');"
        .formatted(schema, table);
  }

  /** As {@code create_hypertable} with {@code migrate_data}, for one table in a database. */
  public static String convert(String schema, String table) {
    return register(schema, table)
        + """
        create table _timescaledb_internal._hyper_1_1_chunk () inherits (%1$s.%2$s);
        with moved as (delete from only %1$s.%2$s returning *)
        insert into _timescaledb_internal._hyper_1_1_chunk select * from moved;
        """
            .formatted(schema, table);
  }
}
