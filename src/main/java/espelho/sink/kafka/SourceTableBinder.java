package espelho.sink.kafka;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.encode.FlatMessageEncoder;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.IdentifierNames;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Binds each table to its own source columns, since a topic has no catalog to bind it to. */
final class SourceTableBinder {

  /** Case-insensitive collations, except Turkish and Azeri, which lower-case I unlike Unicode. */
  private static final Pattern CASELESS = Pattern.compile("(?i)(?!Turkish|Azeri).*_CI(_.*)?");

  private final CaptureCatalog catalog;
  private final ColumnType plainField;
  private final @Nullable ReplicaState replica;
  private final CheckFindings findings;

  SourceTableBinder(
      SqlServerSettings source,
      List<TableName> tables,
      boolean extendedShapes,
      @Nullable ReplicaState replica,
      CheckFindings findings) {
    plainField = extendedShapes ? FlatMessageEncoder.EWKT_FIELD : FlatMessageEncoder.FIELD;
    this.replica = replica;
    this.findings = findings;
    catalog = read(source, tables, findings);
  }

  /** A table that is not found gets no columns; the source's checks report it. */
  TableBinding bind(TableMapping mapping) {
    MarkerTableEntry known = replica == null ? null : replica.tables().get(mapping.source());
    SourceTable table = catalog.table(mapping.source()).orElse(null);
    if (table == null) {
      TableName target = known == null ? mapping.source() : known.target();
      return new TableBinding(
          mapping.source(), target, List.of(), List.of(), ColumnNameRules.AS_IS);
    }
    Map<String, TargetColumn> columns = new LinkedHashMap<>();
    for (SourceColumn column : table.columns()) {
      if (mapping.columns().excludes(column.name())) {
        continue;
      }
      // A first run must exclude an uncaptured column explicitly. On later runs it only warns.
      if (known != null
          && catalog.instances(mapping.source()).stream()
              .noneMatch(instance -> instance.captures(column))) {
        findings.warning(
            "Column %s of %s is not captured, so no message has it."
                .formatted(column.name(), mapping.source()),
            "Add it to exclude_columns, or to a new capture instance.");
      } else {
        warnOfSrid(mapping, column);
        boolean caseless =
            column.collation() != null && CASELESS.matcher(column.collation()).matches();
        columns.put(column.name(), field(column.id(), column.name(), caseless));
      }
    }
    // Changes made before a column was dropped still have its values.
    for (CaptureInstance instance : catalog.instances(mapping.source())) {
      for (CaptureInstance.CapturedColumn captured : instance.columns()) {
        if (table.column(captured.sourceColumnId()).isEmpty()) {
          columns.putIfAbsent(
              captured.name(), field(captured.sourceColumnId(), captured.name(), false));
        }
      }
    }
    return new TableBinding(
            mapping.source(),
            table.name(),
            List.copyOf(columns.values()),
            key(mapping, columns.values()),
            mapping.columns())
        .withShaping(mapping.shaping());
  }

  private void warnOfSrid(TableMapping mapping, SourceColumn column) {
    if (plainField.equals(FlatMessageEncoder.FIELD)
        && column.type().matches("geometry|geography")) {
      findings.warning(
          "Column %s of %s is published as text, without its SRID."
              .formatted(column.name(), mapping.source()),
          "For readers that write to PostGIS, set shapes: ewkt under target.");
    }
  }

  /** Whether a row's message could exceed this size. JSON escaping can turn one byte into six. */
  boolean mayExceed(TableMapping mapping, int bytes) {
    return catalog.table(mapping.source()).stream()
            .flatMap(table -> table.columns().stream())
            .filter(column -> !mapping.columns().excludes(column.name()))
            .mapToLong(
                column ->
                    SqlServerTypes.isLarge(column)
                        ? Integer.MAX_VALUE
                        : 6L * (column.maxBytes() + column.name().length()))
            .sum()
        > bytes;
  }

  private List<TargetColumn> key(TableMapping mapping, Collection<TargetColumn> columns) {
    List<TargetColumn> key = new ArrayList<>();
    for (String name : mapping.primaryKey()) {
      List<TargetColumn> found = IdentifierNames.matching(name, columns, TargetColumn::name);
      if (found.size() == 1) {
        key.add(found.get(0));
      } else {
        String flaw = found.isEmpty() ? " has no column " : " has several columns that could be ";
        findings.problem(mapping.source() + flaw + name + ".", "Correct its primary_key.");
      }
    }
    return key.size() == mapping.primaryKey().size() ? key : List.of();
  }

  private TargetColumn field(int id, String name, boolean caseless) {
    ColumnType type = caseless ? FlatMessageEncoder.CASELESS_FIELD : plainField;
    return new TargetColumn(id, name, type, false, false, false);
  }

  private static CaptureCatalog read(
      SqlServerSettings settings, List<TableName> tables, CheckFindings findings) {
    try (SqlServerSession session = new SqlServerSession(settings)) {
      SqlServerCatalog reader = new SqlServerCatalog(session, tables);
      if (reader.isCaptureEnabled()) {
        return reader.readCaptured();
      }
    } catch (SQLException e) {
      SqlServerErrors.report(settings, e, findings);
    } catch (EspelhoException e) {
      findings.problem(
          "The source cannot be checked.", String.valueOf(e.getMessage()), e.isTransient());
    }
    return CaptureCatalog.EMPTY;
  }
}
