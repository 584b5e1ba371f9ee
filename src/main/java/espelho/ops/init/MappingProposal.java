package espelho.ops.init;

import espelho.config.TableMapping;
import espelho.config.yaml.PipelineFileEditor;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.ColumnNameRules;
import espelho.model.Findings;
import espelho.model.NameMatching;
import espelho.model.SourceColumn;
import espelho.model.TableName;
import espelho.ops.catalog.MappingCandidate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Proposes a mapping for each source table, and warns of what it renames or leaves out. */
final class MappingProposal {
  private static final List<String> SYSTEM_COLUMNS =
      List.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");

  /**
   * Names that the pipeline file cannot hold: it strips blanks, and gives a leading quote and a
   * dollar sign before a brace special meanings.
   */
  private static final Pattern UNWRITABLE = Pattern.compile("^[\\s\"]|\\s$|\\$\\{|^$");

  private final PipelineFileEditor file;
  private final String sourceDefaultSchema;
  private final Findings findings;

  MappingProposal(PipelineFileEditor file, String sourceDefaultSchema, Findings findings) {
    this.file = file;
    this.sourceDefaultSchema = sourceDefaultSchema;
    this.findings = findings;
  }

  /** The returned target names are exact, and unquoted. */
  List<TableMapping> of(List<MappingCandidate> candidates) {
    List<MappingCandidate> tables = candidates.stream().filter(this::isMappable).toList();
    Map<String, UniqueNames> schemas = new HashMap<>();
    List<TableMapping> mappings = new ArrayList<>();
    for (MappingCandidate source : tables) {
      String wanted = styled(source.name().name());
      String name =
          schemas
              .computeIfAbsent(schema(source), schema -> namespace(schema, tables))
              .allocate(wanted);
      TableName target = new TableName(schema(source), name);
      if (!name.equals(wanted)) {
        findings.warning(
            "The name of %s %s, so its target is %s."
                .formatted(source.name(), UniqueNames.renameReason(wanted), target),
            "To choose another, edit target_table.");
      }
      mappings.add(new TableMapping(source.name(), source.key(), target, columns(source)));
    }
    return mappings;
  }

  private boolean isMappable(MappingCandidate source) {
    List<String> columns = source.table().columnNames();
    Set<String> distinct = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    if (source.key().isEmpty()) {
      findings.warning(
          source.name()
              + " is left out: it has no primary key, nor a unique index on NOT NULL columns that the job can read.",
          "Add one at the source; or, if some columns do tell its rows apart, map it by hand with those as primary_key.");
    } else if (!columns.stream().allMatch(distinct::add)
        || Stream.concat(Stream.of(source.name().schema(), source.name().name()), columns.stream())
            .anyMatch(UNWRITABLE.asPredicate())) {
      findings.warning(
          source.name()
              + " is left out: it has columns that differ only in case, or a name with a blank at one end, a leading quote or ${.",
          "Rename that at the source, or map the table by hand.");
    } else {
      return true;
    }
    return false;
  }

  private UniqueNames namespace(String schema, List<MappingCandidate> tables) {
    return new UniqueNames(
        file.tables().stream()
            .map(TableMapping::target)
            .filter(target -> TargetDdl.unquoted(target.schema()).equalsIgnoreCase(schema))
            .map(target -> TargetDdl.unquoted(target.name()))
            .toList(),
        tables.stream()
            .filter(source -> schema(source).equals(schema))
            .map(source -> styled(source.name().name()))
            .toList());
  }

  private ColumnNameRules columns(MappingCandidate source) {
    UniqueNames names =
        new UniqueNames(
            SYSTEM_COLUMNS, source.table().columnNames().stream().map(this::styled).toList());
    Map<String, String> renames = new LinkedHashMap<>();
    List<String> excluded = new ArrayList<>();
    for (SourceColumn column : source.table().columns()) {
      String subject = column.name() + " of " + source.name();
      String unreadable = source.unreadable().get(column);
      if (unreadable != null) {
        excluded.add(column.name());
        findings.warning(
            "Column " + subject + " is excluded: it is " + unreadable + ".",
            "If the target needs it, make it a generated column there, or have the source capture it.");
        continue;
      }
      String wanted = styled(column.name());
      String name = names.allocate(wanted);
      if (!name.equals(wanted)) {
        renames.put(column.name(), name);
        findings.warning(
            "The name of column %s %s, so its target is %s."
                .formatted(subject, UniqueNames.renameReason(wanted), name),
            "To choose another, edit columns.");
      }
      if (SqlServerTypes.losesPrecision(column) && source.key().contains(column.name())) {
        findings.warning(
            "The key column "
                + subject
                + " has a seventh fractional digit, which PostgreSQL cuts. Rows that differ only there would become one.",
            "If there can be such rows, make the target's column text.");
      }
    }
    return new ColumnNameRules(file.snakeCase(), renames, excluded);
  }

  private String schema(MappingCandidate source) {
    String schema = source.name().schema();
    return schema.equals(sourceDefaultSchema)
        ? TargetDdl.unquoted(file.postgres().defaultSchema())
        : UniqueNames.truncate(styled(schema), "");
  }

  private String styled(String name) {
    return file.snakeCase() ? NameMatching.snakeCase(name) : name;
  }
}
