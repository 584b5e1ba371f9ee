package espelho.ops.schema.plan;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.schema.SourceSchema.DescriptionTarget;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.SourceColumn;
import espelho.model.SourceSequence;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.Translation;
import espelho.ops.schema.expression.UntranslatableException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Plans one table's defaults and identities.
 *
 * @param counters the identities and sequences behind its columns, by column name
 */
record DefaultPlanner(
    PlanContext context, MappedTable table, Map<String, SourceSequence> counters) {
  private static final Set<String> INTEGERS = Set.of("int2", "int4", "int8");

  /** Returns the source sequences that have a counterpart in the target. */
  Set<TableName> plan() throws SQLException {
    Set<TableName> sequences = new HashSet<>();
    for (TableObjects.ColumnDefault source : table.objects.defaults()) {
      SourceColumn column = table.source.column(source.column()).orElseThrow();
      try {
        planDefault(source, table.nameOf(column.name())).ifPresent(sequences::add);
      } catch (UntranslatableException e) {
        context
            .plan()
            .listFiller(ObjectKind.DEFAULT, table, column, e.reason(), source.definition());
      }
      if (context.source().description(DescriptionTarget.object(source.id())).isPresent()) {
        context
            .plan()
            .list(
                ObjectKind.DESCRIPTION,
                table.nameOf(source.name()),
                "A default can have no comment in PostgreSQL.");
      }
    }
    for (SourceColumn column : table.source.columns()) {
      SourceSequence counter = counters.get(column.name());
      if (counter != null && counter.sequence() == null) {
        try {
          context
              .plan()
              .carry(ObjectKind.IDENTITY, table.nameOf(column.name()), identity(column, counter));
        } catch (UntranslatableException e) {
          context.plan().listFiller(ObjectKind.IDENTITY, table, column, e.reason(), "");
        }
      }
    }
    return sequences;
  }

  private Optional<TableName> planDefault(TableObjects.ColumnDefault source, String name)
      throws SQLException, UntranslatableException {
    table.requireWholeRows();
    MappedColumn column = table.unmaskedColumn(source.column());
    boolean hasDefault = target(column).hasDefault();
    SourceSequence counter = counters.get(column.source().name());
    if (counter != null && counter.sequence() != null) {
      if (!hasDefault) {
        throw new UntranslatableException(
            "It draws from a sequence, which init creates with a new table. Create one, and start it past the source's.");
      }
      requireCounter(column);
      context.plan().carry(ObjectKind.DEFAULT, name, List.of());
      return Optional.of(counter.sequence());
    }
    if (hasDefault) {
      context.compareWithExisting(
          ObjectKind.DEFAULT,
          table,
          column,
          source.definition(),
          translator -> translator.defaultValue(source.definition(), column));
      return Optional.empty();
    }
    Translation value = context.translator(table).defaultValue(source.definition(), column);
    context.probe().require(table, ExpressionProbe.cast(value.sql(), column));
    // PostgreSQL does not store a default of NULL, so it would stay outstanding for ever.
    if (context.probe().isSameValue(table, column, value.sql(), "NULL")) {
      context.plan().carry(ObjectKind.DEFAULT, name, List.of());
      return Optional.empty();
    }
    String set =
        table.alter(
            "ALTER COLUMN " + SqlNames.quote(column.name()) + " SET DEFAULT " + value.sql());
    DdlStep step = table.step(DdlStep.Stage.DEFAULTS, DdlGroup.DEFAULTS, "default " + name, set);
    context
        .plan()
        .carry(ObjectKind.DEFAULT, name, List.of(step.waiting(context.timing().withoutJob())));
    return Optional.empty();
  }

  /** Tables from {@code init} have their identities already; one made by hand may not. */
  private List<DdlStep> identity(SourceColumn source, SourceSequence counter)
      throws UntranslatableException {
    table.requireWholeRows();
    MappedColumn column = table.unmaskedColumn(source.id());
    TargetColumn target = target(column);
    if (target.hasDefault()) {
      requireCounter(column);
      return List.of();
    } else if (!INTEGERS.contains(target.type().name()) || !target.notNull()) {
      throw new UntranslatableException(
          "Only an integer column that is NOT NULL can be an identity. Give it a sequence as its default.");
    }
    String name = SqlNames.quote(column.name());
    boolean ascending = counter.increment().signum() > 0;
    String options = counter.postgresOptions(target.type().declared());
    String add =
        table.alter(
            "ALTER COLUMN %s ADD GENERATED BY DEFAULT AS IDENTITY%s"
                .formatted(name, options.isEmpty() ? "" : " (" + options + ")"));
    // The cutover may be over, so the step moves the new sequence itself.
    String move =
        "SELECT setval(pg_get_serial_sequence(%1$s, %2$s), %3$s(%3$s(%4$s(%5$s)::bigint, %6$s) + %7$s, %8$d), false) FROM %9$s"
            .formatted(
                SqlNames.literal(table.quoted()),
                SqlNames.literal(column.name()),
                ascending ? "greatest" : "least",
                ascending ? "max" : "min",
                name,
                counter.last() == null ? "NULL" : counter.last(),
                counter.increment(),
                counter.start(),
                table.quoted());
    return List.of(
        table
            .step(
                DdlStep.Stage.DEFAULTS,
                DdlGroup.DEFAULTS,
                "identity " + table.nameOf(source.name()),
                add,
                move)
            .waiting(context.timing().withoutJob()));
  }

  /** Takes a column that has a default. */
  private void requireCounter(MappedColumn column) throws UntranslatableException {
    if (!requireNonNull(table.existing.columns().get(column.name())).counts()) {
      throw new UntranslatableException(
          "The target's column has a default that draws from no sequence, which is left as it is.");
    }
  }

  private TargetColumn target(MappedColumn column) {
    return table.targetColumn(column.name()).orElseThrow();
  }
}
