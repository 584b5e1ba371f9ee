package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/** The table in which one staged load gathers, and its publication into the live one. */
public final class StagedLoad {

  private final CatalogTable live;
  private final List<CatalogTable.Column> key;
  private final TableName staging;

  StagedLoad(TableWriter live, String controlSchema) {
    this.live = live.table();
    key =
        this.live.columns().stream()
            .filter(column -> live.key().contains(column.target()))
            .toList();
    // From the name and not the oid, so that it is found again after a dump and restore.
    String id =
        UUID.nameUUIDFromBytes(SqlNames.quote(this.live.name()).getBytes(StandardCharsets.UTF_8))
            .toString();
    staging = new TableName(controlSchema, "staged_load_" + id.replace("-", ""));
  }

  /** Makes the staging table afresh. Other unique indexes are left for the publication to test. */
  public void prepare(PostgresSession session) throws SQLException {
    String name = SqlNames.quote(staging);
    drop(session);
    session.execute(
        "create table %s (like %s including defaults including constraints including generated including identity, unique (%s))"
            .formatted(
                name,
                SqlNames.quote(live.name()),
                SqlNames.join(key, ", ", column -> SqlNames.quote(column.name()))));
  }

  public void drop(PostgresSession session) throws SQLException {
    session.execute("drop table if exists " + SqlNames.quote(staging));
  }

  TableWriter writer(PostgresSession session) throws SQLException {
    CatalogTable table = describe(session);
    Set<String> keyNames = key.stream().map(CatalogTable.Column::name).collect(Collectors.toSet());
    return new TableWriter(
        table,
        table.targetColumns().stream().filter(column -> keyNames.contains(column.name())).toList());
  }

  /** Unlike {@link #describe}, this can be asked within a transaction. */
  public boolean exists(PostgresSession session) throws SQLException {
    return session.one(
        "select pg_catalog.to_regclass(?) is not null",
        row -> row.getBoolean(1),
        SqlNames.quote(staging));
  }

  /**
   * It is dropped only once the marker has its publication, so if it is missing, someone took it.
   */
  public CatalogTable describe(PostgresSession session) throws SQLException {
    CatalogTable table =
        PostgresCatalog.read(session, catalog -> catalog.describe(List.of(staging))).get(staging);
    if (table == null) {
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The staged load of %s was gathering in %s, which is gone. Change that table's load_suffix to load it again."
              .formatted(live.name(), staging));
    }
    return table;
  }

  /** Makes the live table equal to the staged one, leaving alone the rows that already are. */
  public void publish(PostgresSession session, CatalogTable staged, boolean allowEmpty)
      throws SQLException {
    List<String> columns = writable(live);
    if (!Set.copyOf(columns).equals(Set.copyOf(writable(staged)))) {
      throw refusal("its columns changed during the load. Change its load_suffix to load it again");
    }
    StagingColumnSync.follow(session, staged, live);
    String name = SqlNames.quote(staging);
    long rows = count(session, name);
    if (rows == 0 && !allowEmpty && count(session, live.only()) > 0) {
      throw refusal(
          "the source sent no rows, and the table has some. If that is right, set allow_empty: true for it");
    }
    session.execute("analyze " + name);
    String sameKey =
        SqlNames.join(
            key,
            " and ",
            column -> {
              String quoted = SqlNames.quote(column.name());
              return SqlNames.equal(
                  column, "t." + quoted, "s." + quoted + "::" + SqlNames.quote(column.baseType()));
            });
    // As text, since not every type has equality. Deleting first lets rows swap unique values.
    session.execute(
        "delete from %s t where not exists (select from %s s where %s\nand row(%s)::pg_catalog.text operator(pg_catalog.=) row(%s)::pg_catalog.text)"
            .formatted(
                live.only(),
                name,
                sameKey,
                SqlNames.join(columns, ", ", "t."::concat),
                SqlNames.join(columns, ", ", "s."::concat)));
    session.execute(
        "insert into %1$s (%2$s) overriding system value select %2$s from %3$s s\nwhere not exists (select from %4$s t where %5$s)"
            .formatted(
                SqlNames.quote(live.name()),
                String.join(", ", columns),
                name,
                live.only(),
                sameKey));
    if (count(session, live.only()) != rows) {
      throw refusal(
          "a trigger or policy kept some of its rows from being replaced. Make it let Espelho's writes through");
    }
  }

  private EspelhoException refusal(String why) {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The staged load of " + live.name() + " was not published: " + why + ", and run again.");
  }

  private static List<String> writable(CatalogTable table) {
    return table.targetColumns().stream()
        .filter(column -> !column.generated())
        .map(column -> SqlNames.quote(column.name()))
        .toList();
  }

  private static long count(PostgresSession session, String table) throws SQLException {
    return session.one("select pg_catalog.count(*) from " + table, row -> row.getLong(1));
  }
}
