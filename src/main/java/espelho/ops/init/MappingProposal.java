package espelho.ops.init;

import espelho.config.TableMapping;
import espelho.config.yaml.PipelineFileEditor;
import espelho.model.ColumnNameRules;
import espelho.model.Findings;
import espelho.model.NameMatching;
import espelho.model.TableName;
import espelho.ops.catalog.SourceCatalog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Proposes a mapping for each source table, and warns of everything that it renames or leaves out.
 */
final class MappingProposal {
  private static final List<String> SYSTEM_COLUMNS =
      List.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");

  /**
   * Names that the pipeline file cannot hold: it strips blanks, and gives a leading quote and a dollar sign before a brace special meanings.
   */
  private static final Pattern UNWRITABLE = Pattern.compile("^[\\s\"]|\\s$|\\$\\{|^$");

  private final PipelineFileEditor draft;
  private final String sourceDefaultSchema;
  private final Findings findings;

  MappingProposal(PipelineFileEditor draft, String sourceDefaultSchema, Findings findings) {
    this.draft = draft;
    this.sourceDefaultSchema = sourceDefaultSchema;
    this.findings = findings;
  }

  /**
   * The returned target names are exact, and unquoted.
   */
  List<TableMapping> of(List<SourceCatalog.Outline> outlines) {
    List<SourceCatalog.Outline> tables = outlines.stream().filter(this::isMappable).toList();
    Map<String, UniqueNames> schemas = new HashMap<>();
    List<TableMapping> mappings = new ArrayList<>();
    for (SourceCatalog.Outline table : tables) {
      String wanted = styled(table.name().name());
      String name =
          schemas.computeIfAbsent(schema(table), schema -> namespace(schema, tables)).claim(wanted);
      TableName target = new TableName(schema(table), name);
      if (!name.equals(wanted)) {
        findings.warning(
            "The name of "
                + table.name()
                + " "
                + UniqueNames.flaw(wanted)
                + ", so its target is "
                + target
                + ".",
            "To choose another, edit target_table.");
      }
      mappings.add(new TableMapping(table.name(), table.key(), target, columns(table)));
    }
    return mappings;
  }

  private boolean isMappable(SourceCatalog.Outline table) {
    List<String> columns = table.columns().stream().map(SourceCatalog.Attribute::name).toList();
    Set<String> distinct = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    if (table.key().isEmpty()) {
      findings.warning(
          table.name()
              + " is left out: it has no primary key, nor a unique index on NOT NULL columns that the job can read.",
          "Add one at the source; or, if some columns do tell its rows apart, map it by hand with those as primary_key.");
    } else if (!columns.stream().allMatch(distinct::add)
        || Stream.concat(Stream.of(table.name().schema(), table.name().name()), columns.stream())
            .anyMatch(UNWRITABLE.asPredicate())) {
      findings.warning(
          table.name()
              + " is left out: it has columns that differ only in case, or a name with a blank at one end, a leading quote or ${.",
          "Rename that at the source, or map the table by hand.");
    } else {
      return true;
    }
    return false;
  }

  private UniqueNames namespace(String schema, List<SourceCatalog.Outline> tables) {
    return new UniqueNames(
        draft.tables().stream()
            .map(TableMapping::target)
            .filter(target -> TargetDdl.unquoted(target.schema()).equalsIgnoreCase(schema))
            .map(target -> TargetDdl.unquoted(target.name()))
            .toList(),
        tables.stream()
            .filter(table -> schema(table).equals(schema))
            .map(table -> styled(table.name().name()))
            .toList());
  }

  private ColumnNameRules columns(SourceCatalog.Outline table) {
    UniqueNames names =
        new UniqueNames(
            SYSTEM_COLUMNS, table.columns().stream().map(column -> styled(column.name())).toList());
    Map<String, String> renames = new LinkedHashMap<>();
    List<String> excluded = new ArrayList<>();
    for (SourceCatalog.Attribute column : table.columns()) {
      String subject = column.name() + " of " + table.name();
      if (column.unreadable() != null) {
        excluded.add(column.name());
        findings.warning(
            "Column " + subject + " is excluded: it is " + column.unreadable() + ".",
            "If the target needs it, make it a generated column there, or have the source capture it.");
        continue;
      }
      String wanted = styled(column.name());
      String name = names.claim(wanted);
      if (!name.equals(wanted)) {
        renames.put(column.name(), name);
        findings.warning(
            "The name of column "
                + subject
                + " "
                + UniqueNames.flaw(wanted)
                + ", so its target is "
                + name
                + ".",
            "To choose another, edit columns.");
      }
      if (column.lossy() && table.key().contains(column.name())) {
        findings.warning(
            "The key column "
                + subject
                + " has a seventh fractional digit, which PostgreSQL cuts. Rows that differ only there would become one.",
            "If there can be such rows, make the target's column text.");
      }
    }
    return new ColumnNameRules(draft.snakeCase(), renames, excluded);
  }

  private String schema(SourceCatalog.Outline table) {
    String schema = table.name().schema();
    return schema.equals(sourceDefaultSchema)
        ? TargetDdl.unquoted(draft.target().defaultSchema())
        : UniqueNames.cut(styled(schema), "");
  }

  private String styled(String name) {
    return draft.snakeCase() ? NameMatching.snakeCase(name) : name;
  }
}
