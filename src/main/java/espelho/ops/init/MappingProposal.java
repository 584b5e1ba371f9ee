package espelho.ops.init;

import espelho.config.ExtractionSettings;
import espelho.config.SpellingSuggestion;
import espelho.config.TableMapping;
import espelho.config.yaml.PipelineFileEditor;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.IdentifierNames;
import espelho.model.TableName;
import espelho.ops.catalog.MappingCandidate;
import espelho.ops.catalog.SourceInspector;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Proposes a mapping for each selected table, and warns of what it renames or leaves out. */
record MappingProposal(
    PipelineFileEditor file,
    SourceInspector catalog,
    SchemaMapping schemas,
    CheckFindings findings) {

  /** A target schema is as it will be written. */
  List<ProposedTable> of(List<String> patterns) {
    List<MappingCandidate> tables =
        catalog.describe(unmapped(patterns)).values().stream().filter(this::isMappable).toList();
    Map<String, UniqueNames> namespaces = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    List<ProposedTable> proposed = new ArrayList<>();
    for (MappingCandidate source : tables) {
      String wanted = styled(source.name().name());
      UniqueNames names =
          namespaces.computeIfAbsent(
              IdentifierNames.unquoted(schema(source)), it -> namespace(it, tables));
      String name = names.allocate(wanted);
      TableName target = new TableName(schema(source), name);
      if (!name.equals(wanted)) {
        findings.warning(
            "The name of %s %s, so its target is %s."
                .formatted(source.name(), UniqueNames.renameReason(wanted), target),
            "To choose another, edit target_table.");
      }
      proposed.add(propose(source, target));
    }
    return proposed;
  }

  private List<TableName> unmapped(List<String> patterns) {
    Set<String> mapped = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (TableMapping table : file.tables()) {
      TableName source = table.source();
      mapped.add(
          IdentifierNames.unquoted(source.schema())
              + "."
              + IdentifierNames.unquoted(source.name()));
    }
    Set<String> chosen = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    List<TableName> tables = new ArrayList<>();
    for (TableName table : select(patterns, catalog.tables())) {
      if (!chosen.add(table.toString())) {
        findings.warning(
            table + " is left out: its name differs from another's only in case.",
            "Give it a pipeline of its own.");
      } else if (!mapped.contains(table.toString())) {
        tables.add(table);
      }
    }
    return tables;
  }

  /**
   * In a pattern, * matches any text and ? any character. Case is ignored, and a pattern without a
   * dot matches in every schema.
   */
  private Set<TableName> select(List<String> patterns, List<TableName> tables) {
    Set<TableName> chosen = new TreeSet<>();
    for (String pattern : patterns) {
      Predicate<String> matches = regex(pattern.strip()).asMatchPredicate();
      List<TableName> found =
          tables.stream()
              .filter(it -> matches.test(pattern.contains(".") ? it.toString() : it.name()))
              .toList();
      if (found.isEmpty()) {
        findings.problem(
            "No table that the source's user can see matches " + pattern + ".",
            SpellingSuggestion.closeTo(pattern, tables.stream().map(TableName::toString).toList())
                    .map(name -> "Did you mean " + name + "? ")
                    .orElse("")
                + "Give --tables a pattern such as 'dbo.*', and check that the user may read those tables.");
      }
      chosen.addAll(found);
    }
    return chosen;
  }

  private static Pattern regex(String pattern) {
    return Pattern.compile(
        pattern
            .replaceAll("\\*+", "*")
            .codePoints()
            .mapToObj(c -> c == '*' ? ".*" : c == '?' ? "." : Pattern.quote(Character.toString(c)))
            .collect(Collectors.joining()),
        Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE | Pattern.DOTALL);
  }

  private boolean isMappable(MappingCandidate source) {
    if (!MappingYaml.canHold(source.name().schema())
        || !MappingYaml.canHold(source.name().name())) {
      findings.warning(
          source.name() + " is left out: its name has a blank at one end, a leading quote or ${.",
          "Rename it at the source, or map it by hand.");
      return false;
    }
    Optional<String> column = columns(source).findUnmappable();
    column.ifPresent(
        name ->
            findings.warning(
                "%s is left out: its column %s needs another name in PostgreSQL, and the file cannot refer to it."
                    .formatted(source.name(), SqlNames.quote(name)),
                "Rename that column at the source, so that it differs from the others in more than case, and has no blank at one end, leading quote or ${."));
    return column.isEmpty();
  }

  private ProposedTable propose(MappingCandidate source, TableName target) {
    ColumnProposal columns = columns(source);
    boolean namesKey = source.key().stream().allMatch(columns::canName);
    List<String> key = namesKey ? source.key() : List.of();
    String reason = "";
    if (!namesKey) {
      reason = "the file cannot refer to a column of its key";
    } else if (key.isEmpty()) {
      reason = source.whyKeyless();
    } else if (!source.uncaptured().keySet().stream().allMatch(it -> columns.canName(it.name()))) {
      reason = "capture lacks one of its columns, which the file cannot refer to";
    }
    Optional<String> uncapturable = catalog.captureObstacle(source.table());
    reason = uncapturable.orElse(reason);
    if (!reason.isEmpty()) {
      warnOfRefresh(source.name(), reason, uncapturable.isEmpty());
    }
    ColumnNameRules rules = columns.rules(reason.isEmpty() ? source.uncaptured() : Map.of(), key);
    return new ProposedTable(new TableMapping(source.name(), key, target, rules), reason);
  }

  private void warnOfRefresh(TableName table, String reason, boolean capturable) {
    if (!file.source().hasChangeLog()) {
      findings.warning(
          table + " is mapped without primary_key: " + reason + ".",
          "Mode full_refresh needs none. For a mode that does, name columns that tell its rows apart.");
      return;
    }
    findings.warning(
        table + " is mapped with read: query and mode: full_refresh: " + reason + ".",
        "The job reads all of it every %d minutes, unless you set every.%s"
            .formatted(
                ExtractionSettings.DEFAULT_EVERY.toMinutes(),
                capturable
                    ? " If some captured columns do tell its rows apart, you can stream it: give them as primary_key, and remove read and mode."
                    : ""));
  }

  private UniqueNames namespace(String schema, List<MappingCandidate> tables) {
    return new UniqueNames(
        file.tables().stream()
            .filter(
                table -> IdentifierNames.unquoted(table.target().schema()).equalsIgnoreCase(schema))
            .flatMap(table -> table.targetNames().stream())
            .map(name -> IdentifierNames.cutForPostgres(IdentifierNames.unquoted(name)))
            .toList(),
        tables.stream()
            .filter(source -> IdentifierNames.unquoted(schema(source)).equalsIgnoreCase(schema))
            .map(source -> styled(source.name().name()))
            .toList());
  }

  private ColumnProposal columns(MappingCandidate source) {
    return new ColumnProposal(source, file.snakeCase(), findings);
  }

  private String schema(MappingCandidate source) {
    return schemas.targetOf(source.name().schema());
  }

  private String styled(String name) {
    return file.snakeCase() ? IdentifierNames.snakeCase(name) : name;
  }
}
