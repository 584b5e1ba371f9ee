package espelho.ops.schema.plan;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.schema.SourceSchema.DescriptionTarget;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.connector.sqlserver.schema.TableObjects.Trust;
import espelho.model.TableName;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.Translation;
import espelho.ops.schema.expression.UntranslatableException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans one table's checks and foreign keys. Each is added as NOT VALID, which takes a moment, and
 * then validated under a lock that lets writers in.
 */
final class ConstraintPlanner {
  private static final int PARTITIONED_NOT_VALID_VERSION = 18;

  private static final String UNTRUSTED =
      "Not trusted by the source, so NOT VALID: new rows are checked, and the present ones are not.";

  /** A source constraint's identity. */
  private record Source(ObjectKind kind, int id, String name, Trust trust) {}

  /**
   * A constraint in PostgreSQL's terms.
   *
   * @param inOneStep it is validated as it is added
   * @param remark how it differs from the source's, if it does
   * @param offenders finds the rows that violate it, given its name in the target
   */
  private record Wanted(
      String sql,
      Counterparts.Test<TargetObjects.Constraint> matches,
      List<DdlStep> prerequisites,
      DdlWait waits,
      boolean inOneStep,
      String remark,
      Function<String, DdlStep.Diagnosis> offenders) {}

  @FunctionalInterface
  private interface Translator {
    Wanted translate() throws SQLException, UntranslatableException;
  }

  private final PlanContext context;
  private final MappedTable table;
  private final Map<Integer, MappedTable> tables;
  private final Counterparts<TargetObjects.Constraint> counterparts;

  /** Takes all mapped tables by their source's object id, with their indexes already planned. */
  ConstraintPlanner(PlanContext context, MappedTable table, Map<Integer, MappedTable> tables) {
    this.context = context;
    this.table = table;
    this.tables = tables;
    counterparts =
        new Counterparts<>(
            table.existing.constraints().stream()
                .filter(it -> it.type() == 'c' || it.type() == 'f')
                .toList(),
            TargetObjects.Constraint::name,
            Stream.concat(
                    table.objects.checks().stream().map(TableObjects.Check::name),
                    table.objects.foreignKeys().stream().map(TableObjects.ForeignKey::name))
                .map(name -> ObjectNames.preferred(table, name))
                .toList());
  }

  void plan() throws SQLException {
    for (TableObjects.Check check : table.objects.checks()) {
      plan(
          new Source(ObjectKind.CHECK, check.id(), check.name(), check.trust()),
          check.definition(),
          () -> check(check));
    }
    for (TableObjects.ForeignKey key : table.objects.foreignKeys()) {
      plan(
          new Source(ObjectKind.FOREIGN_KEY, key.id(), key.name(), key.trust()),
          "",
          () -> foreignKey(key));
    }
  }

  private void plan(Source source, String definition, Translator translator) throws SQLException {
    String name = table.nameOf(source.name);
    String preferred = ObjectNames.preferred(table, source.name);
    Wanted wanted;
    try {
      if (source.trust == Trust.DISABLED) {
        throw new UntranslatableException(
            "It is disabled at the source, and PostgreSQL would enforce it even as NOT VALID.");
      }
      wanted = translator.translate();
    } catch (UntranslatableException e) {
      if (counterparts.takeNamed(preferred).isPresent()) {
        context.plan().listAsReplaced(source.kind, name, definition);
      } else {
        context.plan().list(source.kind, name, e.reason(), definition);
      }
      return;
    }
    TargetObjects.Constraint existing =
        counterparts.take(preferred, it -> it.enforced() && wanted.matches.passes(it)).orElse(null);
    if (existing != null) {
      carry(source, wanted, existing.name(), existing);
    } else if (counterparts.takeNamed(preferred).isPresent()) {
      context.plan().listAsReplaced(source.kind, name, definition);
    } else {
      carry(source, wanted, context.names().allocateConstraint(table, preferred), null);
    }
  }

  private void carry(
      Source source,
      Wanted wanted,
      String targetName,
      TargetObjects.@Nullable Constraint existing) {
    String name = table.nameOf(source.name);
    String subject = source.kind.singular + " " + name;
    String quoted = SqlNames.quote(targetName);
    DdlGroup group = source.kind == ObjectKind.CHECK ? DdlGroup.CHECKS : DdlGroup.FOREIGN_KEYS;
    boolean validates = source.trust == Trust.TRUSTED;
    boolean atOnce = existing == null && validates && wanted.inOneStep;
    List<DdlStep> creation = new ArrayList<>();
    if (existing == null) {
      String add =
          table.alter("ADD CONSTRAINT " + quoted + " " + wanted.sql + (atOnce ? "" : " NOT VALID"));
      creation.add(
          table
              .step(DdlStep.Stage.CONSTRAINTS, group, subject, add)
              .after(wanted.prerequisites)
              .waiting(wanted.waits)
              .diagnosedBy(wanted.offenders.apply(targetName)));
    }
    boolean valid = existing != null && existing.validated();
    List<DdlStep> steps = new ArrayList<>(creation);
    if (validates && !valid && !atOnce) {
      steps.add(
          table
              .step(
                  DdlStep.Stage.VALIDATION,
                  group,
                  subject,
                  table.alter("VALIDATE CONSTRAINT " + quoted))
              .after(creation)
              .waiting(context.timing().withoutJob())
              .diagnosedBy(wanted.offenders.apply(targetName)));
    }
    String remark = (wanted.remark + (validates || valid ? "" : " " + UNTRUSTED)).strip();
    context.plan().carry(source.kind, name, steps, remark);
    context
        .plan()
        .describe(
            table,
            DescriptionTarget.object(source.id),
            name,
            "CONSTRAINT " + quoted + " ON " + table.quoted(),
            existing == null ? null : existing.comment(),
            creation);
  }

  private Wanted check(TableObjects.Check check) throws SQLException, UntranslatableException {
    table.requireWholeRows();
    Translation condition = context.translator(table).check(check.definition());
    context.probe().require(table, condition.sql());
    // The job's writes are checked too: by another clock, and with values as the target has them.
    boolean mayRejectRows =
        check.trust() != Trust.TRUSTED
            || condition.readsClock()
            || condition.columns().stream().anyMatch(MappedTable::mergesValues);
    return new Wanted(
        "CHECK (" + condition.sql() + ")",
        existing ->
            existing.type() == 'c'
                && context.probe().isSame(table, condition.sql(), existing.definition()),
        table.stepsFor(condition.columns()),
        mayRejectRows ? context.timing().afterSeal() : context.timing().withoutJob(),
        // Before the seal, a check that some rows fail must not stay behind to stop the job.
        !context.timing().sealed(),
        "",
        name -> OffendingRows.failing(table, condition.sql(), "Rows that fail it"));
  }

  private Wanted foreignKey(TableObjects.ForeignKey key) throws UntranslatableException {
    MappedTable parent = tables.get(key.referencedTable());
    if (parent == null) {
      throw new UntranslatableException(
          "It refers to %s, which is not mapped."
              .formatted(
                  Optional.ofNullable(context.source().userTables().get(key.referencedTable()))
                      .map(TableName::toString)
                      .orElse("a table")));
    }
    table.requireSameRows();
    parent.requireSameRows();

    if (parent.mapping.shaping().filter() != null) {
      throw new UntranslatableException(
          "It refers to %s, whose filter may leave out rows that are referred to."
              .formatted(parent.source.name()));
    }
    boolean validAtOnce =
        table.isPartitioned()
            && context.settings().postgresVersion() < PARTITIONED_NOT_VALID_VERSION;
    if (validAtOnce && key.trust() != Trust.TRUSTED) {
      throw new UntranslatableException(
          "The source does not trust it, and before PostgreSQL 18 a partitioned table cannot have a foreign key that is NOT VALID.");
    }
    List<MappedColumn> columns = table.columns(key.columns());
    List<String> own = MappedTable.names(columns);
    List<MappedColumn> parentColumns = parent.columns(key.referencedColumns());
    String remark = MaskedForeignKey.check(table, columns, parent, parentColumns);
    List<String> referenced = MappedTable.names(parentColumns);
    List<DdlStep> prerequisites = new ArrayList<>(table.stepsFor(columns));
    prerequisites.addAll(
        parent
            .keyOn(Set.copyOf(referenced))
            .orElseThrow(
                () ->
                    new UntranslatableException(
                        "The unique key of %s that it refers to is not carried over."
                            .formatted(parent.source.name()))));
    String sql =
        "FOREIGN KEY (%s) REFERENCES %s (%s)%s%s"
            .formatted(
                SqlNames.join(own, ", ", SqlNames::quote),
                parent.quoted(),
                SqlNames.join(referenced, ", ", SqlNames::quote),
                action("DELETE", key.onDelete()),
                action("UPDATE", key.onUpdate()));
    return new Wanted(
        sql,
        existing ->
            existing.referencedTable() == parent.target.oid()
                && pairs(existing.columns(), existing.referencedColumns())
                    .equals(pairs(own, referenced))
                && existing.onDelete().equals(key.onDelete())
                && existing.onUpdate().equals(key.onUpdate()),
        prerequisites,
        context.timing().foreignKey(table.mapping, parent.mapping),
        validAtOnce,
        remark,
        name -> session -> orphans(session, name));
  }

  private Optional<String> orphans(PostgresSession session, String name) throws SQLException {
    for (TargetForeignKey key : TargetForeignKey.touching(session, List.of(table.target.name()))) {
      if (key.name().equals(name) && key.table().equals(table.target.name())) {
        return key.findOrphans(session);
      }
    }
    return Optional.empty();
  }

  private static String action(String event, String action) {
    return action.equals("NO ACTION") ? "" : " ON " + event + " " + action;
  }

  private static Set<List<String>> pairs(List<String> own, List<String> referenced) {
    return IntStream.range(0, own.size())
        .mapToObj(i -> List.of(own.get(i), referenced.get(i)))
        .collect(Collectors.toSet());
  }
}
