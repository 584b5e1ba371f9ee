package espelho.ops.init;

import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.CheckFindings;
import espelho.model.IdentifierNames;
import espelho.model.SourceColumn;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.ops.catalog.MappingCandidate;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The mapped columns whose collation ignores case at the source. Reports where {@code citext} will
 * behave otherwise, and where the target's tables will not have it.
 */
final class CaseInsensitiveColumns {
  /** A column of a table that {@code init} is to create. */
  private record Planned(TableName source, SourceColumn column, boolean inUniqueKey) {
    @Override
    public String toString() {
      return source + "." + column.name();
    }
  }

  /** A column of a table that the target has. */
  private record Existing(TableName target, TargetColumn column) {
    @Override
    public String toString() {
      return target + "." + column.name();
    }
  }

  private final List<Planned> planned = new ArrayList<>();
  private final List<Existing> existing = new ArrayList<>();
  private final CheckFindings findings;

  CaseInsensitiveColumns(CheckFindings findings) {
    this.findings = findings;
  }

  /** {@code target} is null if it is yet to be created. */
  void add(TableMapping mapping, MappingCandidate source, @Nullable CatalogTable target) {
    if (target == null) {
      addMissingTable(mapping, source);
    } else {
      addExistingTable(mapping, source, target);
    }
  }

  /** Reports on the columns, and returns the extension if a new table is to use it. */
  Optional<CitextExtension> plan(InitOptions options, PostgresSession session, String defaultSchema)
      throws SQLException {
    if (!options.caseInsensitive()) {
      warnOfForgottenFlag();
      return Optional.empty();
    }
    CitextExtension citext = CitextExtension.inspect(session, defaultSchema);
    warnOfExisting(citext);
    if (planned.isEmpty()) {
      findings.warning(
          "--case-insensitive has no effect: no table that the target lacks has text with a case-insensitive collation.",
          "It applies only to the tables that init creates.");
      return Optional.empty();
    }
    citext.check(SqlNames.quote(session.role()), options.createTables(), findings);
    reportDifferences(citext);
    return Optional.of(citext);
  }

  private void addMissingTable(TableMapping mapping, MappingCandidate source) {
    // A history table has no unique index on the source's key.
    List<String> key = mapping.mode() == TableMode.HISTORY ? List.of() : mapping.primaryKey();
    for (SourceColumn column : columns(mapping, source)) {
      boolean inKey =
          key.stream().map(IdentifierNames::unquoted).anyMatch(column.name()::equalsIgnoreCase);
      planned.add(new Planned(source.name(), column, inKey));
    }
  }

  private void addExistingTable(
      TableMapping mapping, MappingCandidate source, CatalogTable target) {
    for (SourceColumn column : columns(mapping, source)) {
      mapping.columns().candidates(column.name(), target.targetColumns()).stream()
          .filter(it -> it.type().name().matches("text|varchar|bpchar|citext"))
          .forEach(it -> existing.add(new Existing(target.name(), it)));
    }
  }

  /** For an {@code init} without the flag, after one that seems to have had it. */
  private void warnOfForgottenFlag() {
    if (!planned.isEmpty()
        && !existing.isEmpty()
        && existing.stream().allMatch(it -> it.column().type().isCitext())) {
      findings.warning(
          "The mapped tables that exist hold case-insensitive text as citext, and the new ones will not.",
          "To make them alike, give init --case-insensitive. Drop any that it has created without.");
    }
  }

  private void reportDifferences(CitextExtension citext) {
    if (!citext.foldsUnicode()) {
      reportOddFolding();
    }
    for (Planned padded : planned(it -> SqlServerTypes.isPadded(it.column()))) {
      findings.warning(
          "Column %s of %s is %s, and its padding counts in citext: a shorter value equals only text with the same trailing blanks."
              .formatted(
                  padded.column().name(),
                  padded.source(),
                  SqlServerTypes.declared(padded.column())),
          "If it has shorter values, trim them after the cutover, or make it %s in the script and run that yourself."
              .formatted(padded.column().postgresType()));
    }
    List<Planned> limited = planned(it -> !SqlServerTypes.isLarge(it.column()));
    if (!limited.isEmpty()) {
      findings.warning(
          "citext has no length limit, so these columns lose theirs: "
              + CheckFindings.abbreviate(limited)
              + ".",
          "Where the application relies on one, add a check on length().");
    }
    List<Planned> unaccented = planned(it -> SqlServerTypes.ignoresAccents(it.column()));
    if (!unaccented.isEmpty()) {
      findings.warning(
          "citext ignores only case, and the source also ignores accents: "
              + CheckFindings.abbreviate(unaccented)
              + ".",
          "Where the application relies on that, have it compare with unaccent().");
    }
  }

  private void reportOddFolding() {
    String cause = "The target database's LC_CTYPE does not fold case as Unicode does, so ";
    String remedy = "Use a database with an LC_CTYPE such as C.UTF-8 or en_US.UTF-8";
    List<Planned> keys = planned(Planned::inUniqueKey);
    if (keys.isEmpty()) {
      findings.warning(cause + "citext will tell some letters from their capitals.", remedy + ".");
    } else {
      findings.problem(
          cause
              + "a run would refuse these keys as citext: "
              + CheckFindings.abbreviate(keys)
              + ".",
          remedy + ", or leave out --case-insensitive.");
    }
  }

  private void warnOfExisting(CitextExtension citext) {
    List<Existing> plain = existing.stream().filter(it -> !it.column().type().isCitext()).toList();
    if (!plain.isEmpty()) {
      Existing first = plain.get(0);
      findings.warning(
          "init changes no table that exists, so these columns do not become citext: "
              + CheckFindings.abbreviate(plain)
              + ".",
          "Before the first run, drop their tables and run init again. Or create the extension and alter each column, as in: ALTER TABLE %s ALTER %s TYPE %s; a loaded char(n) column then needs verify --repair."
              .formatted(
                  SqlNames.quote(first.target()),
                  SqlNames.quote(first.column().name()),
                  citext.type()));
    }
  }

  private List<Planned> planned(Predicate<Planned> test) {
    return planned.stream().filter(test).toList();
  }

  private static List<SourceColumn> columns(TableMapping mapping, MappingCandidate source) {
    return source.replicatedColumns(mapping).stream()
        .filter(column -> !mapping.shaping().masks(column.name()))
        .filter(SqlServerTypes::ignoresCase)
        .toList();
  }
}
