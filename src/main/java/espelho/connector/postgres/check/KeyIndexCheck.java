package espelho.connector.postgres.check;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Checks a key's unique index, and that PostgreSQL and the job agree on which keys are equal. */
record KeyIndexCheck(CatalogTable table, CheckFindings findings) {
  /** Equal values of these types can have different bytes, so only PostgreSQL can compare them. */
  private static final Set<WireType> WITHOUT_CANONICAL_FORM =
      Set.of(WireType.LITERAL, WireType.JSON, WireType.JSONB);

  /** The key in the order of its unique index, or empty if it cannot be used. */
  Optional<List<TargetColumn>> inIndexOrder(List<TargetColumn> key) {
    if (repeatsAColumn(key)) {
      return Optional.empty();
    }
    boolean usable = areUsable(key);
    return index(key).filter(index -> usable).map(index -> sorted(key, index.ordinals()));
  }

  /**
   * For a writer that needs no unique index: as {@link #inIndexOrder}, but no columns if the key
   * has none.
   */
  Optional<List<TargetColumn>> ifIndexed(List<TargetColumn> key) {
    if (repeatsAColumn(key) || !areUsable(key)) {
      return Optional.empty();
    }
    return new KeyIndexCheck(table, new CheckFindings())
        .inIndexOrder(key)
        .or(() -> Optional.of(List.of()));
  }

  private static List<TargetColumn> sorted(List<TargetColumn> key, List<Long> ordinals) {
    return key.stream()
        .sorted(Comparator.comparing(c -> ordinals.indexOf((long) c.ordinal())))
        .toList();
  }

  boolean repeatsAColumn(List<TargetColumn> key) {
    boolean repeats = Set.copyOf(key).size() < key.size();
    if (repeats) {
      findings.problem(
          "The key of " + table.name() + " names one column twice.", "Correct primary_key.");
    }
    return repeats;
  }

  boolean areUsable(List<TargetColumn> key) {
    return key.stream().filter(column -> !isUsable(column)).count() == 0;
  }

  private boolean isUsable(TargetColumn column) {
    String subject = "The key column " + column.name() + " of " + table.name();
    if (column.generated()) {
      findings.problem(
          subject + " is generated, so the source's value cannot be written to it.",
          "Run: ALTER TABLE %s ALTER %s DROP EXPRESSION;"
              .formatted(SqlNames.quote(table.name()), SqlNames.quote(column.name())));
      return false;
    }
    if (WITHOUT_CANONICAL_FORM.contains(column.type().wireType())) {
      findings.problem(
          subject + " has type " + column.type().declared() + ", which Espelho cannot compare.",
          "Use a number, text, uuid, date, time, timestamp, boolean, enum or bytea column.");
      return false;
    }
    return true;
  }

  private Optional<CatalogTable.UniqueIndex> index(List<TargetColumn> key) {
    Set<Long> ordinals = key.stream().map(c -> (long) c.ordinal()).collect(Collectors.toSet());
    List<CatalogTable.UniqueIndex> onKey =
        table.indexes().stream().filter(i -> Set.copyOf(i.ordinals()).equals(ordinals)).toList();
    // ON CONFLICT uses all of these as arbiters, so each must be sound.
    List<CatalogTable.UniqueIndex> arbiters =
        onKey.stream().filter(index -> index.valid() && !index.partial()).toList();
    String create =
        "CREATE UNIQUE INDEX ON %s (%s);"
            .formatted(SqlNames.quote(table.name()), SqlNames.columns(key));
    if (arbiters.isEmpty()) {
      String unfit =
          SqlNames.join(
              onKey, "", i -> "; " + i.name() + (i.valid() ? " is partial" : " is invalid"));
      findings.problem(
          "The table %s has no unique index on exactly (%s)%s."
              .formatted(table.name(), SqlNames.join(key, ", ", TargetColumn::name), unfit),
          "Run: " + create);
      return Optional.empty();
    }
    for (CatalogTable.UniqueIndex index : arbiters) {
      String subject = "The unique index " + index.name() + " on the key of " + table.name();
      if (index.deferrable()) {
        findings.problem(
            subject + " is deferrable, so it cannot decide between insert and update.",
            "Run: ALTER TABLE %s DROP CONSTRAINT %s; %s"
                .formatted(SqlNames.quote(table.name()), SqlNames.quote(index.name()), create));
        return Optional.empty();
      }
      if (index.nonUnicodeCaseFolding()) {
        findings.problem(
            subject
                + " is on citext, and this database's LC_CTYPE does not fold case as Unicode does.",
            "Make the key text, or use a database with an LC_CTYPE such as C.UTF-8 or en_US.UTF-8.");
        return Optional.empty();
      }
      if (!index.plainEquality()) {
        findings.problem(
            subject
                + " uses a nondeterministic collation or an unusual operator class, so Espelho cannot tell which keys are equal.",
            "Give the key's columns and the index a deterministic collation and the default class.");
        return Optional.empty();
      }
    }
    return Optional.of(arbiters.get(0));
  }
}
