package espelho.ops.schema.plan;

import static java.util.Objects.requireNonNullElse;

import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.schema.SourceSchema.DescriptionTarget;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.ops.init.UniqueNames;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.UntranslatableException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Plans one table's indexes, its unique constraints, and its primary key if that is not the
 * target's.
 */
final class IndexPlanner {
  private static final int NULLS_NOT_DISTINCT_VERSION = 15;

  /** An index of the target's, or the step that builds it. */
  private record Placed(String name, TargetObjects.@Nullable Index existing, List<DdlStep> steps) {}

  private final PlanContext context;
  private final MappedTable table;
  private final Counterparts<TargetObjects.Index> counterparts;

  IndexPlanner(PlanContext context, MappedTable table) {
    this.context = context;
    this.table = table;
    counterparts =
        new Counterparts<>(
            table.existing.indexes(),
            TargetObjects.Index::name,
            table.objects.indexes().stream().map(this::preferredName).toList());
  }

  void plan() throws SQLException {
    for (TableObjects.Index index : table.objects.indexes()) {
      ObjectKind kind = kind(index);
      String name = table.nameOf(index.name());
      try {
        if (isBtree(index)) {
          plan(index, kind, name);
        } else {
          context.plan().list(kind, name, UncarriedObjects.BY_HAND);
        }
      } catch (UntranslatableException e) {
        if (counterparts
            .takeNamed(preferredName(index))
            .filter(TargetObjects.Index::valid)
            .isPresent()) {
          context.plan().listAsReplaced(kind, name, requireNonNullElse(index.filter(), ""));
        } else {
          context.plan().list(kind, name, e.reason(), requireNonNullElse(index.filter(), ""));
        }
      }
    }
  }

  private void plan(TableObjects.Index index, ObjectKind kind, String name)
      throws SQLException, UntranslatableException {
    Optional<TargetObjects.Index> key = asPipelineKey(index);
    if (key.isPresent()) {
      context
          .plan()
          .carry(
              kind,
              name,
              List.of(),
              index.ignoresDuplicates() ? IndexTranslation.IGNORED_DUPLICATES : "");
      describe(
          index,
          name,
          new Placed(key.get().name(), key.get(), List.of()),
          key.get().constraint(),
          List.of());
      return;
    }
    IndexTranslation translation = IndexTranslation.of(context, table, index);
    IndexDefinition definition = translation.definition();
    boolean emulatesNulls =
        definition.nullsEqual()
            && context.settings().postgresVersion() < NULLS_NOT_DISTINCT_VERSION;
    String subject = kind.singular + " " + name;
    Placed main =
        place(
            emulatesNulls ? definition.withDistinctNulls() : definition,
            preferredName(index),
            translation,
            subject);
    List<DdlStep> steps = new ArrayList<>(main.steps);
    if (emulatesNulls) {
      String nullsName = UniqueNames.truncate(preferredName(index), "_nulls");
      steps.addAll(
          place(
                  definition.forRowsWithNull(translation.nullableKeys()),
                  nullsName,
                  translation,
                  subject)
              .steps);
    }
    if (definition.unique() && definition.predicate() == null) {
      main.steps.forEach(step -> table.addKey(Set.copyOf(definition.keyColumns()), step));
    }
    boolean constraint = main.existing != null && main.existing.constraint();
    if (index.constraintId() != 0) {
      steps.forEach(step -> step.alsoIn(DdlGroup.UNIQUE_CONSTRAINTS));
      if (!constraint && definition.suitsConstraint() && !table.isPartitioned()) {
        String adopt =
            "ADD CONSTRAINT %1$s UNIQUE USING INDEX %1$s".formatted(SqlNames.quote(main.name));
        steps.add(
            table
                .step(
                    DdlStep.Stage.CONSTRAINTS,
                    DdlGroup.UNIQUE_CONSTRAINTS,
                    subject,
                    table.alter(adopt))
                .after(main.steps)
                .waiting(context.timing().withoutJob()));
        constraint = true;
      }
    }
    context.plan().carry(kind, name, steps, translation.remark());
    describe(index, name, main, constraint, steps);
  }

  /**
   * The target's index on the pipeline's key, if this index makes the same columns unique. Its
   * order, which {@code init} does not keep, is no reason for a second one.
   */
  private Optional<TargetObjects.Index> asPipelineKey(TableObjects.Index index)
      throws SQLException, UntranslatableException {
    Set<String> key =
        table.binding.key().stream().map(TargetColumn::name).collect(Collectors.toSet());
    List<MappedColumn> columns =
        table.columns(index.keys().stream().map(TableObjects.IndexKey::column).toList());
    boolean same =
        index.unique()
            && index.filter() == null
            && index.included().isEmpty()
            && key.equals(Set.copyOf(MappedTable.names(columns)));
    return same
        ? counterparts.take(preferredName(index), existing -> existing.isKeyOn(key))
        : Optional.empty();
  }

  private Placed place(
      IndexDefinition definition,
      String preferredName,
      IndexTranslation translation,
      String subject)
      throws SQLException, UntranslatableException {
    String predicate = definition.predicate();
    TargetObjects.Index existing =
        counterparts
            .take(
                preferredName,
                it ->
                    it.valid()
                        && definition.isMetBy(it)
                        && (predicate == null
                            || context.probe().isSame(table, predicate, it.predicate())))
            .orElse(null);
    if (existing != null) {
      return new Placed(existing.name(), existing, List.of());
    }
    if (table.existing.indexes().stream()
        .anyMatch(it -> it.name().equals(preferredName) && it.valid() && definition.isMetBy(it))) {
      throw new UntranslatableException(
          "The target's index " + preferredName + " has another filter.");
    }
    // PostgreSQL cannot build a partitioned index concurrently.
    boolean concurrently = !table.isPartitioned();
    // If this very index is still being built, dropping it waits for that build to end.
    Set<String> replaceable =
        table.existing.indexes().stream()
            .filter(it -> it.abandoned() || (concurrently && !it.valid() && definition.isMetBy(it)))
            .map(TargetObjects.Index::name)
            .collect(Collectors.toSet());
    String name = context.names().allocateIndex(table, preferredName, replaceable);
    TableName qualified = new TableName(table.target.name().schema(), name);
    String create = definition.create(name, table.quoted(), concurrently);
    DdlWait wait =
        concurrently
            ? context.timing().besideJob(table.mapping.source(), table.target.name())
            : context.timing().withoutJob();
    DdlStep step =
        new DdlStep(
                DdlStep.Stage.INDEXES,
                DdlGroup.INDEXES,
                table.target.name(),
                subject,
                replaceable.contains(name)
                    ? List.of(UnfinishedIndexes.drop(qualified), create)
                    : List.of(create))
            .after(table.stepsFor(translation.columns()))
            .waiting(translation.mayRejectRows() ? context.timing().afterSeal() : wait);
    if (concurrently) {
      step.buildingConcurrently(qualified);
    }
    if (definition.unique()) {
      step.diagnosedBy(OffendingRows.duplicates(table, definition));
    }
    return new Placed(name, null, List.of(step));
  }

  /** A key has two descriptions: that of its constraint, and that of its index. */
  private void describe(
      TableObjects.Index index,
      String name,
      Placed placed,
      boolean constraint,
      List<DdlStep> steps) {
    DescriptionTarget ofIndex = DescriptionTarget.index(table.source.objectId(), index.id());
    DescriptionTarget ofConstraint = DescriptionTarget.object(index.constraintId());
    if (constraint) {
      String present =
          table.existing.constraints().stream()
              .filter(it -> it.name().equals(placed.name))
              .findAny()
              .map(TargetObjects.Constraint::comment)
              .orElse(null);
      context
          .plan()
          .describe(
              table,
              ofConstraint,
              name,
              "CONSTRAINT " + SqlNames.quote(placed.name) + " ON " + table.quoted(),
              present,
              steps);
    }
    context
        .plan()
        .describe(
            table,
            constraint || context.source().description(ofIndex).isPresent()
                ? ofIndex
                : ofConstraint,
            name,
            "INDEX " + SqlNames.quote(new TableName(table.target.name().schema(), placed.name)),
            placed.existing == null ? null : placed.existing.comment(),
            placed.steps);
  }

  private String preferredName(TableObjects.Index index) {
    return context.names().preferredForIndex(table, index.name());
  }

  /**
   * Clustered, nonclustered, or a memory-optimized table's hash index, which a B-tree can serve.
   */
  private static boolean isBtree(TableObjects.Index index) {
    return index.type() == 1 || index.type() == 2 || index.type() == 7;
  }

  static ObjectKind kind(TableObjects.Index index) {
    if (index.constraintId() != 0) {
      return index.primaryKey() ? ObjectKind.PRIMARY_KEY : ObjectKind.UNIQUE_CONSTRAINT;
    }
    return switch (index.type()) {
      case 3 -> ObjectKind.XML_INDEX;
      case 4 -> ObjectKind.SPATIAL_INDEX;
      case 5, 6 -> ObjectKind.COLUMNSTORE_INDEX;
      default -> ObjectKind.INDEX;
    };
  }
}
