package espelho.ops.schema.plan;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.CitextPrecedent;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.IdentifierNames;
import espelho.model.SourceColumn;
import espelho.model.TargetColumn;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.Translation;
import espelho.ops.schema.expression.UntranslatableException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Plans one table's generated columns. They share a statement, since it rewrites the table. */
final class ComputedColumnPlanner {
  private static final String TYPE = "select typname from pg_type where oid = ?::regtype";

  /** A column to add. If it {@code replaces} a plain one, a query source has been copying it. */
  private record Addition(
      MappedColumn column,
      Translation value,
      boolean replaces,
      boolean mayRejectRows,
      String remark) {}

  private final PlanContext context;
  private final MappedTable table;
  private final ComputedValueCheck valueCheck;
  private final CitextPrecedent citext;
  private final List<Addition> additions = new ArrayList<>();

  ComputedColumnPlanner(
      PlanContext context,
      MappedTable table,
      ComputedValueCheck valueCheck,
      CitextPrecedent citext) {
    this.context = context;
    this.table = table;
    this.valueCheck = valueCheck;
    this.citext = citext;
  }

  void plan() throws SQLException {
    for (TableObjects.ComputedColumn computed : table.objects.computedColumns()) {
      SourceColumn source = table.source.column(computed.column()).orElseThrow();
      try {
        plan(computed, source);
      } catch (UntranslatableException e) {
        String copied =
            table.findColumn(source.id()).isPresent()
                ? " The target's column is a plain one, which nothing keeps up to date."
                : "";
        context
            .plan()
            .listFiller(
                ObjectKind.COMPUTED_COLUMN,
                table,
                source,
                e.reason() + copied,
                computed.definition());
      }
    }
    if (!additions.isEmpty()) {
      List<DdlStep> step = List.of(step());
      for (Addition addition : additions) {
        table.addColumn(addition.column, step);
        context
            .plan()
            .carry(
                ObjectKind.COMPUTED_COLUMN,
                table.nameOf(addition.column.source().name()),
                step,
                addition.remark);
      }
    }
  }

  private void plan(TableObjects.ComputedColumn computed, SourceColumn source)
      throws SQLException, UntranslatableException {
    if (table.maskOf(source).isPresent()) {
      throw new UntranslatableException("It is masked, and a generated column would not be.");
    }
    TargetColumn present = present(source).orElse(null);
    if (present != null && present.generated()) {
      MappedColumn generated = new MappedColumn(source, present.name(), present.type());
      table.addColumn(generated, List.of());
      context.compareWithExisting(
          ObjectKind.COMPUTED_COLUMN,
          table,
          generated,
          computed.definition(),
          translator -> translator.computedValue(computed.definition(), source));
      return;
    }
    table.requireWholeRows();
    // Under CDC every computed column is excluded, since capture has no values for it.
    if (table.isExcluded(source) && table.mapping.extraction() != null) {
      throw new UntranslatableException("It is excluded.");
    }
    Translation value = context.translator(table).computedValue(computed.definition(), source);
    MappedColumn column = present == null ? newColumn(source) : replacing(source, present);
    context.probe().require(table, ExpressionProbe.cast(value.sql(), column));
    int checked = valueCheck.check(table, column, value);
    String remark = checked == 0 ? "The source has no rows, so its values were not compared." : "";
    // SQL Server stores a row even if a column that it computes on reading fails for it.
    additions.add(
        new Addition(
            column, value, present != null, value.mayRaise() && !computed.persisted(), remark));
  }

  /** The target column that has its name, even if the pipeline does not write to it. */
  private Optional<TargetColumn> present(SourceColumn source) throws UntranslatableException {
    List<TargetColumn> found =
        table.binding.rules().candidates(source.name(), table.target.targetColumns());
    String name = found.isEmpty() ? newName(source) : found.get(0).name();
    boolean taken =
        found.size() > 1
            || table.mapping.mode().owns(name)
            || additions.stream().anyMatch(other -> other.column.name().equals(name))
            || table.source.columns().stream()
                .filter(other -> !other.equals(source))
                .flatMap(other -> table.findColumn(other.id()).stream())
                .anyMatch(other -> other.name().equals(name));
    if (taken) {
      throw new UntranslatableException(
          "Another column has its name, " + name + ". Give it a different one under columns.");
    }
    return table.targetColumn(name);
  }

  private String newName(SourceColumn source) {
    return IdentifierNames.cutForPostgres(table.binding.rules().columnName(source.name()));
  }

  private MappedColumn newColumn(SourceColumn source) throws SQLException {
    // citext would not pad the value as char(n) does.
    Optional<ColumnType> caseInsensitive =
        citext.typeFor(source).filter(any -> !SqlServerTypes.isPadded(source));
    if (caseInsensitive.isPresent()) {
      return new MappedColumn(source, newName(source), caseInsensitive.get());
    }
    String type =
        context.probe().session().queryOne(TYPE, row -> row.getString(1), source.postgresType());
    return new MappedColumn(
        source, newName(source), new ColumnType(type, source.postgresType(), -1, false, null));
  }

  /** PostgreSQL cannot turn a plain column into a generated one, except by dropping it. */
  private MappedColumn replacing(SourceColumn source, TargetColumn present)
      throws UntranslatableException {
    if (table.binding.key().contains(present)) {
      throw new UntranslatableException("It is in primary_key.");
    }
    List<String> dependents =
        requireNonNull(table.existing.columns().get(present.name())).dependents();
    if (!dependents.isEmpty()) {
      throw new UntranslatableException(
          "It would have to be dropped and added again, and this depends on it: "
              + CheckFindings.abbreviate(dependents)
              + ".");
    }
    return new MappedColumn(source, present.name(), present.type());
  }

  private DdlStep step() {
    List<String> statements = new ArrayList<>();
    List<String> clauses = new ArrayList<>();
    List<String> unchanged = new ArrayList<>();
    for (Addition addition : additions) {
      MappedColumn column = addition.column;
      String name = SqlNames.quote(column.name());
      if (addition.replaces) {
        // Proves that dropping the column loses no value, and goes away with it.
        String same =
            "%s IS NULL OR NOT (%s)"
                .formatted(name, ComputedValueCheck.differs(column, name, addition.value.sql()));
        statements.add(table.alter("ADD CHECK (" + same + ")"));
        unchanged.add("(" + same + ")");
        clauses.add("DROP COLUMN " + name);
      }
      clauses.add(
          "ADD COLUMN %s %s GENERATED ALWAYS AS (%s) STORED%s"
              .formatted(
                  name,
                  column.type().declared(),
                  addition.value.sql(),
                  column.source().nullable() ? "" : " NOT NULL"));
    }
    statements.add(table.alter(String.join(",\n  ", clauses)));
    String subject =
        (additions.size() == 1 ? "computed column " : "computed columns ")
            + SqlNames.join(additions, ", ", it -> table.nameOf(it.column.source().name()));
    boolean needsSeal = additions.stream().anyMatch(it -> it.replaces || it.mayRejectRows);
    // In one block, even a psql that goes on after errors cannot skip a proof and drop its column.
    String block = SqlNames.doBlock("BEGIN\n" + String.join(";\n", statements) + ";\nEND");
    return table
        .step(
            DdlStep.Stage.COLUMNS,
            DdlGroup.COMPUTED_COLUMNS,
            subject,
            unchanged.isEmpty() ? statements.get(0) : block)
        .waiting(needsSeal ? context.timing().afterSeal() : context.timing().withoutJob())
        .diagnosedBy(session -> diagnose(session, unchanged));
  }

  /** Takes the conditions under which the replaced columns lose no value. */
  private Optional<String> diagnose(PostgresSession session, List<String> unchanged)
      throws SQLException {
    Optional<String> failing = findFailingColumn(session);
    if (failing.isPresent() || unchanged.isEmpty()) {
      return failing;
    }
    return OffendingRows.failing(
            table,
            String.join(" AND ", unchanged),
            "Rows whose stored value is not the computed one")
        .find(session);
  }

  /** The source may never have computed a column that is not persisted for some of its rows. */
  private Optional<String> findFailingColumn(PostgresSession session) throws SQLException {
    for (Addition addition : additions) {
      String value = ExpressionProbe.cast(addition.value.sql(), addition.column);
      Optional<String> row = OffendingRows.firstRaising(session, table, value);
      if (row.isPresent()) {
        return Optional.of(
            "%s cannot be computed for the row %s, and perhaps others. Correct them; or add %s yourself, with an expression that does not fail in place of: %s"
                .formatted(
                    table.nameOf(addition.column.source().name()),
                    row.get(),
                    SqlNames.quote(addition.column.name()),
                    addition.value.sql()));
      }
    }
    return Optional.empty();
  }
}
