package espelho.ops.catalog;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceSequence;
import espelho.model.SourceTable;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import espelho.query.source.PostgresSourceTables;
import espelho.query.source.SourceUrl;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Inspects a PostgreSQL query source for {@code init} and {@code cutover}. */
final class PostgresSourceInspector implements SourceInspector {
  /** Leaves out partitions, whose rows are read through their parent. */
  private static final String TABLES =
      """
      select n.nspname, c.relname from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
      where c.relkind in ('r', 'p') and not c.relispartition and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
        and pg_catalog.has_schema_privilege(n.oid, 'USAGE') and pg_catalog.has_table_privilege(c.oid, 'SELECT')
      """;

  /** The wire types that {@code init} does not propose as part of a key. */
  private static final Set<WireType> NOT_KEYS =
      Set.of(WireType.LITERAL, WireType.JSON, WireType.JSONB);

  /** Before PostgreSQL 15 the dependencies are the column's own, and since then its default's. */
  private static final String GENERATED_INPUTS =
      """
      select g.attname, input.attname from pg_catalog.pg_attribute g
      join pg_catalog.pg_attrdef def on def.adrelid = g.attrelid and def.adnum = g.attnum
      join pg_catalog.pg_depend d on d.refclassid = 'pg_catalog.pg_class'::regclass and d.refobjid = g.attrelid
        and (d.classid, d.objid, d.objsubid) in (('pg_catalog.pg_attrdef'::regclass, def.oid, 0), (d.refclassid, g.attrelid, g.attnum))
      join pg_catalog.pg_attribute input on input.attrelid = g.attrelid and input.attnum = d.refobjsubid and input.attnum <> g.attnum
      where g.attrelid = ?::regclass and g.attgenerated <> '' order by g.attnum, input.attnum
      """;

  private final SessionFactory sessions;

  PostgresSourceInspector(PostgresSettings settings) {
    sessions = new SessionFactory(settings);
  }

  @Override
  public String defaultSchema() {
    return "public";
  }

  @Override
  public List<TableName> tables() {
    return withSession(
        session -> session.query(TABLES, row -> new TableName(row.getString(1), row.getString(2))));
  }

  @Override
  public Map<TableName, MappingCandidate> describe(List<TableName> written) {
    Map<TableName, MappingCandidate> candidates = new LinkedHashMap<>();
    withSession(session -> PostgresSourceTables.read(session, written, new CheckFindings()))
        .forEach((name, entry) -> candidates.put(name, candidate(entry)));
    return candidates;
  }

  private static MappingCandidate candidate(PostgresSourceTables.Entry entry) {
    SourceTable table = entry.table();
    Map<SourceColumn, String> unfit = new HashMap<>();
    for (TargetColumn column : entry.relation().targetColumns()) {
      if (NOT_KEYS.contains(column.type().wireType())) {
        String reason = "of type " + column.type().declared();
        table.column(column.ordinal()).ifPresent(it -> unfit.put(it, reason));
      }
    }
    return MappingCandidate.of(
        table,
        PostgresSourceTables.uniqueIndexes(entry.relation(), table.columns()),
        unfit,
        Map.of());
  }

  @Override
  public Map<String, List<String>> computedInputs(SourceTable table) {
    Map<String, List<String>> inputs = new LinkedHashMap<>();
    withSession(
            session ->
                session.query(
                    GENERATED_INPUTS,
                    row -> Map.entry(row.getString(1), row.getString(2)),
                    SqlNames.quote(table.name())))
        .forEach(
            it ->
                inputs.computeIfAbsent(it.getKey(), first -> new ArrayList<>()).add(it.getValue()));
    return inputs;
  }

  @Override
  public Map<TableName, Map<String, SourceSequence>> counters(
      List<TableName> written, CheckFindings findings) {
    return withSession(
        session -> {
          var entries = PostgresSourceTables.read(session, written, new CheckFindings());
          List<ColumnSequence> sequences =
              ColumnSequence.of(
                  session,
                  entries.values().stream().map(PostgresSourceTables.Entry::relation).toList());
          Map<TableName, Map<String, SourceSequence>> counters = new HashMap<>();
          entries.forEach(
              (name, entry) -> {
                for (ColumnSequence sequence : sequences) {
                  if (sequence.table().equals(entry.table().name())) {
                    counters
                        .computeIfAbsent(name, none -> new HashMap<>())
                        .put(sequence.column(), counter(name, sequence, findings));
                  }
                }
              });
          return counters;
        });
  }

  private static SourceSequence counter(
      TableName table, ColumnSequence sequence, CheckFindings findings) {
    if (!sequence.readable()) {
      findings.warning(
          "The source's user may not read the sequence that numbers %s of %s."
              .formatted(sequence.column(), table),
          "To take that into account, run at the source: GRANT SELECT ON SEQUENCE %s TO <user>;"
              .formatted(SqlNames.quote(sequence.name())));
    }
    return new SourceSequence(
        sequence.start(), sequence.increment(), sequence.last(), sequence.name());
  }

  private <T> T withSession(SessionFactory.SessionWork<T> work) {
    try (PostgresSession session = sessions.open("espelho tools")) {
      return work.run(session);
    } catch (SQLException e) {
      throw SourceUrl.withQuerySettingNames(
          PostgresErrors.explain(e, "reading the source's catalogue"));
    } catch (EspelhoException e) {
      throw SourceUrl.withQuerySettingNames(e);
    }
  }

  @Override
  public void close() {
    sessions.abort();
  }
}
