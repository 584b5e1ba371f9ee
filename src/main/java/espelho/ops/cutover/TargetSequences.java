package espelho.ops.cutover;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.SourceCounter;
import espelho.model.TableBinding;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * Finds and advances the target's sequences for replicated columns. Replication writes explicit
 * values, so they have not kept up with the keys.
 */
public final class TargetSequences {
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
  public record Moved(
      TableName sequence,
      Optional<BigInteger> furthestKey,
      Optional<BigInteger> sourceCounter,
      long next) {}

  /**
   * A column that a sequence numbers. The field is its source column, unknown without a catalog.
   */
  private record Use(
      ColumnSequence sequence, TableName source, Optional<String> field, CatalogTable table) {}

  private record Goal(
      ColumnSequence sequence,
      Optional<BigInteger> key,
      Optional<BigInteger> counter,
      BigInteger next) {}

  private final InspectedPipeline inspected;
  private final Optional<SourceInspector.Factory> sourceCatalog;
  private final Map<Long, List<Use>> bySequence = new LinkedHashMap<>();
  private final SequenceCoverage coverage = new SequenceCoverage();

  private TargetSequences(
      InspectedPipeline inspected, Optional<SourceInspector.Factory> sourceCatalog) {
    this.sourceCatalog = sourceCatalog;
    this.inspected = inspected;
  }

  /** Finds the sequences, and reports each grant that is missing to move them. Changes nothing. */
  public static TargetSequences find(
      InspectedPipeline inspected,
      Optional<SourceInspector.Factory> sourceCatalog,
      Findings findings) {
    TargetSequences sequences = new TargetSequences(inspected, sourceCatalog);
    try (SourceInspector catalog = sourceCatalog.map(SourceInspector.Factory::open).orElse(null)) {
      sequences.find(catalog == null ? Map.of() : catalog.describe(sequences.sources()), findings);
      if (catalog != null) {
        sequences.coverage.check(
            inspected.tables(), catalog.counters(sequences.sources(), findings), findings);
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "listing its sequences"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return sequences;
  }

  private void find(Map<TableName, MappingCandidate> outlines, Findings findings)
      throws SQLException {
    PostgresSession session = inspected.session();
    Map<TableName, CatalogTable> tables =
        PostgresCatalog.read(
            session,
            catalog ->
                catalog.describe(inspected.tables().stream().map(TableBinding::target).toList()));
    String role = SqlNames.quote(session.role());
    for (ColumnSequence sequence : ColumnSequence.of(session, tables.values())) {
      TableBinding binding =
          inspected.tables().stream()
              .filter(table -> table.target().equals(sequence.table()))
              .findAny()
              .orElseThrow();
      CatalogTable target = Objects.requireNonNull(tables.get(binding.target()));
      TargetColumn column =
          target.targetColumns().stream()
              .filter(one -> one.name().equals(sequence.column()))
              .findAny()
              .orElseThrow();
      MappingCandidate outline = outlines.get(binding.source());
      Optional<String> field =
          Optional.ofNullable(outline)
              .map(
                  source ->
                      new FieldMappingCheck(binding, source.table().columnNames(), new Findings())
                          .route()
                          .get(column));
      if (outline != null && field.isEmpty()) {
        continue;
      }
      field.ifPresent(name -> coverage.add(binding.source(), name, sequence.name()));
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

  /**
   * Moves each sequence past every value used on either side. If one would overflow, none is moved.
   */
  public List<Moved> move() {
    try (SourceInspector catalog = sourceCatalog.map(SourceInspector.Factory::open).orElse(null);
        PostgresSession session = inspected.connect()) {
      Map<TableName, Map<String, SourceCounter>> counters =
          catalog == null ? Map.of() : catalog.counters(numberedSources(), new Findings());
      List<Goal> goals = new ArrayList<>();
      for (List<Use> uses : bySequence.values()) {
        goals.add(goal(session, uses, counters));
      }
      List<Moved> moved = new ArrayList<>();
      for (Goal goal : goals) {
        long next =
            session.queryOne(
                MOVE,
                row -> row.getLong(1),
                goal.next.longValueExact(),
                goal.sequence.increment().signum() > 0,
                goal.sequence.oid());
        moved.add(new Moved(goal.sequence.name(), goal.key, goal.counter, next));
      }
      return moved;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "moving the sequences");
    }
  }

  private static Goal goal(
      PostgresSession session, List<Use> uses, Map<TableName, Map<String, SourceCounter>> counters)
      throws SQLException {
    ColumnSequence sequence = uses.get(0).sequence;
    boolean ascending = sequence.increment().signum() > 0;
    BinaryOperator<BigInteger> further = ascending ? BigInteger::max : BigInteger::min;
    List<BigInteger> keys = new ArrayList<>();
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
    }
    Optional<BigInteger> key = keys.stream().reduce(further);
    Optional<BigInteger> counter =
        uses.stream()
            .flatMap(
                use ->
                    use
                        .field
                        .map(counters.getOrDefault(use.source, Map.of())::get)
                        .map(SourceCounter::last)
                        .stream())
            .reduce(further);
    BigInteger next =
        Stream.concat(key.stream(), counter.stream())
            .map(sequence.increment()::add)
            .reduce(ascending ? sequence.min() : sequence.max(), further);
    if (next.compareTo(sequence.min()) < 0 || next.compareTo(sequence.max()) > 0) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The sequence "
              + sequence.name()
              + " ends before the numbers that are in use, so no sequence was moved. Widen it with ALTER SEQUENCE, and run cutover again.");
    }
    return new Goal(sequence, key, counter, next);
  }

  private List<TableName> sources() {
    return inspected.tables().stream().map(TableBinding::source).toList();
  }

  private List<TableName> numberedSources() {
    return bySequence.values().stream().flatMap(List::stream).map(Use::source).distinct().toList();
  }
}
