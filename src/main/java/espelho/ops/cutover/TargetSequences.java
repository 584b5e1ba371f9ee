package espelho.ops.cutover;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceSequence;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import espelho.ops.InspectedPipeline;
import espelho.ops.catalog.ColumnSequence;
import espelho.ops.catalog.MappingCandidate;
import espelho.ops.catalog.SourceInspector;
import espelho.source.FieldMappingCheck;
import java.math.BigInteger;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * Finds and advances the target's sequences for replicated columns. Replication writes explicit
 * values, so they have not kept up with the keys.
 */
final class TargetSequences {
  private static final Set<WireType> NUMBERS =
      Set.of(WireType.INT2, WireType.INT4, WireType.INT8, WireType.NUMERIC);

  /**
   * nextval is the only way to read a sequence with the UPDATE privilege alone. The next value
   * becomes the further of the drawn and the wanted one, so no sequence goes backwards.
   */
  private static final String MOVE =
      """
      select pg_catalog.setval(seq, case when (drawn < wanted) = ascending then wanted else drawn end, false)
      from (select seq, pg_catalog.nextval(seq) as drawn, ?::pg_catalog.int8 as wanted, ? as ascending
        from (select ?::pg_catalog.oid::pg_catalog.regclass as seq) s offset 0) d
      """;

  /**
   * A sequence after it was moved.
   *
   * @param furthestKey the highest value in its columns; the lowest, if it counts down
   * @param sourceCounter the last number that the source gave out
   */
  record Moved(
      TableName sequence,
      Optional<BigInteger> furthestKey,
      Optional<BigInteger> sourceCounter,
      long next) {}

  /** A column that a sequence numbers. Its source {@code field} is unknown without a catalog. */
  private record Use(
      ColumnSequence sequence, TableName source, Optional<String> field, CatalogTable table) {}

  private record Field(TableName table, String name) {}

  private final InspectedPipeline inspected;
  private final Optional<SourceInspector.Factory> sourceCatalog;
  private final Map<Long, List<Use>> bySequence = new LinkedHashMap<>();

  /** For each source field, the target's sequence that numbers the column which it fills. */
  private final Map<Field, TableName> byField = new HashMap<>();

  private TargetSequences(
      InspectedPipeline inspected, Optional<SourceInspector.Factory> sourceCatalog) {
    this.sourceCatalog = sourceCatalog;
    this.inspected = inspected;
  }

  /** Finds the sequences, and reports each grant that is missing to move them. Changes nothing. */
  static TargetSequences find(
      InspectedPipeline inspected,
      Optional<SourceInspector.Factory> sourceCatalog,
      CheckFindings findings) {
    TargetSequences sequences = new TargetSequences(inspected, sourceCatalog);
    try (SourceInspector catalog = sourceCatalog.map(SourceInspector.Factory::open).orElse(null)) {
      sequences.find(catalog == null ? Map.of() : catalog.describe(inspected.sources()), findings);
      if (catalog != null) {
        sequences.checkCoverage(catalog.counters(inspected.sources(), findings), findings);
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "listing its sequences"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return sequences;
  }

  private void find(Map<TableName, MappingCandidate> candidates, CheckFindings findings)
      throws SQLException {
    PostgresSession session = inspected.session();
    Map<TableName, CatalogTable> tables =
        PostgresCatalog.read(session, catalog -> catalog.describe(inspected.targets()));
    String role = SqlNames.quote(session.role());
    for (ColumnSequence sequence : ColumnSequence.of(session, tables.values())) {
      TableBinding binding = inspected.tables().get(inspected.targets().indexOf(sequence.table()));
      CatalogTable target = Objects.requireNonNull(tables.get(binding.target()));
      TargetColumn column =
          target.targetColumns().stream()
              .filter(one -> one.name().equals(sequence.column()))
              .findAny()
              .orElseThrow();
      MappingCandidate candidate = candidates.get(binding.source());
      Optional<String> field =
          Optional.ofNullable(candidate)
              .map(source -> source.table().columnNames())
              .map(
                  names ->
                      new FieldMappingCheck(binding, names, new CheckFindings())
                          .route()
                          .get(column));
      if (candidate != null && field.isEmpty()) {
        continue;
      }
      field.ifPresent(name -> byField.put(new Field(binding.source(), name), sequence.name()));
      if (!NUMBERS.contains(column.type().wireType())) {
        findings.warning(
            "The sequence %s feeds %s of %s, which is not a number, so it is not moved for it."
                .formatted(sequence.name(), column.name(), binding.target()),
            "Set it by hand, with setval.");
        continue;
      }
      bySequence
          .computeIfAbsent(sequence.oid(), none -> new ArrayList<>())
          .add(new Use(sequence, binding.source(), field, target));
      if (!sequence.settable()) {
        findings.problem(
            "The role " + role + " may not move the sequence " + sequence.name() + ".",
            "Run: GRANT UPDATE ON SEQUENCE %s TO %s;"
                .formatted(SqlNames.quote(sequence.name()), role));
      }
    }
  }

  /** Warns where a source's identity or sequence has no sequence in the target, or has several. */
  private void checkCoverage(
      Map<TableName, Map<String, SourceSequence>> counters, CheckFindings findings) {
    Map<TableName, Set<TableName>> targetsBySourceSequence = new TreeMap<>();
    for (TableBinding table : inspected.tables()) {
      Map<String, SourceSequence> numbered = counters.getOrDefault(table.source(), Map.of());
      numbered.forEach(
          (field, counter) -> {
            TableName targetSequence = byField.get(new Field(table.source(), field));
            if (targetSequence == null && needsNumbers(table, field)) {
              findings.warning(
                  "The source numbers %s of %s, and no sequence numbers its column in %s."
                      .formatted(field, table.source(), table.target()),
                  "If the application relies on that, give the column an identity or a sequence as its default, and run cutover again. From SQL Server, schema --apply adds an identity.");
            } else if (targetSequence != null && counter.sequence() != null) {
              targetsBySourceSequence
                  .computeIfAbsent(counter.sequence(), none -> new TreeSet<>())
                  .add(targetSequence);
            }
          });
    }
    targetsBySourceSequence.forEach(
        (shared, several) -> {
          if (several.size() > 1) {
            findings.warning(
                "The source's sequence %s is several in the target (%s), which will give out the same numbers."
                    .formatted(shared, SqlNames.join(several, ", ", TableName::toString)),
                "If the numbers must not repeat across those columns, make them draw from one sequence, and run cutover again.");
          }
        });
  }

  /**
   * A table in mode {@code history} needs none, since no application inserts into it, and a masked
   * column holds no numbers.
   */
  private static boolean needsNumbers(TableBinding table, String field) {
    return table.mode() != TableMode.HISTORY
        && !table.rules().excludes(field)
        && !table.shaping().masks(field)
        && table.rules().candidates(field, table.columns()).stream()
            .anyMatch(column -> !column.generated());
  }

  /** Moves each sequence past every value used on either side; none, if one would overflow. */
  List<Moved> move() {
    try (SourceInspector catalog = sourceCatalog.map(SourceInspector.Factory::open).orElse(null);
        PostgresSession session = inspected.connect()) {
      Map<TableName, Map<String, SourceSequence>> counters =
          catalog == null ? Map.of() : catalog.counters(numberedSources(), new CheckFindings());
      Map<ColumnSequence, Moved> goals = new LinkedHashMap<>();
      for (List<Use> uses : bySequence.values()) {
        goals.put(uses.get(0).sequence, goal(session, uses, counters));
      }
      List<Moved> moved = new ArrayList<>();
      for (Map.Entry<ColumnSequence, Moved> entry : goals.entrySet()) {
        Moved goal = entry.getValue();
        boolean ascending = entry.getKey().increment().signum() > 0;
        long next =
            session.queryOne(
                MOVE, row -> row.getLong(1), goal.next, ascending, entry.getKey().oid());
        moved.add(new Moved(goal.sequence, goal.furthestKey, goal.sourceCounter, next));
      }
      return moved;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "moving the sequences");
    }
  }

  private static Moved goal(
      PostgresSession session, List<Use> uses, Map<TableName, Map<String, SourceSequence>> counters)
      throws SQLException {
    ColumnSequence sequence = uses.get(0).sequence;
    boolean ascending = sequence.increment().signum() > 0;
    BinaryOperator<BigInteger> further = ascending ? BigInteger::max : BigInteger::min;
    List<BigInteger> keys = new ArrayList<>();
    List<SourceSequence> sources = new ArrayList<>();
    for (Use use : uses) {
      String sql =
          "select pg_catalog.trunc(pg_catalog.%s(%s)::pg_catalog.numeric) from %s"
              .formatted(
                  ascending ? "max" : "min",
                  SqlNames.quote(use.sequence.column()),
                  use.table.only());
      session
          .queryOne(sql, row -> Optional.ofNullable(row.getBigDecimal(1)))
          .ifPresent(value -> keys.add(value.toBigInteger()));
      Map<String, SourceSequence> byColumn = counters.getOrDefault(use.source, Map.of());
      use.field.map(byColumn::get).ifPresent(sources::add);
    }
    Optional<BigInteger> key = keys.stream().reduce(further);
    Optional<BigInteger> counter =
        sources.stream().flatMap(it -> Stream.ofNullable(it.last())).reduce(further);
    BigInteger first =
        sources.stream()
            .filter(it -> it.last() == null)
            .map(SourceSequence::start)
            .reduce(ascending ? sequence.min() : sequence.max(), further);
    BigInteger next =
        Stream.concat(key.stream(), counter.stream())
            .map(sequence.increment()::add)
            .reduce(first, further);
    if (next.compareTo(sequence.min()) < 0 || next.compareTo(sequence.max()) > 0) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The sequence "
              + sequence.name()
              + " ends before the numbers that are in use, so no sequence was moved. Widen it with ALTER SEQUENCE, and run cutover again.");
    }
    return new Moved(sequence.name(), key, counter, next.longValueExact());
  }

  private List<TableName> numberedSources() {
    return bySequence.values().stream().flatMap(List::stream).map(Use::source).distinct().toList();
  }
}
