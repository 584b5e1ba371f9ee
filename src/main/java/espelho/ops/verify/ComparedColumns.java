package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.CheckFindings;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import espelho.source.FieldMappingCheck;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * The columns of a target table that the source fills, and the SQL expressions that compare them.
 *
 * @param columns in the table's order, as the encoder writes them
 * @param deletesSoftly an inactive row counts as absent
 */
record ComparedColumns(
    TableBinding binding,
    CatalogTable table,
    List<CatalogTable.Column> columns,
    List<CatalogTable.Column> key,
    boolean deletesSoftly) {

  static ComparedColumns of(TableBinding binding, CatalogTable table, ComparisonTable sourceTable) {
    Set<TargetColumn> filled =
        new FieldMappingCheck(binding, sourceTable.fields(), new CheckFindings()).route().keySet();
    if (!table.targetColumns().containsAll(binding.columns())) {
      throw new InconclusiveException(
          "The target's columns changed during the comparison. Verify again.");
    }
    if (!filled.containsAll(binding.key())) {
      throw new InconclusiveException(
          "The source does not fill the whole key. Run check for the remedy.");
    }
    return new ComparedColumns(
        binding,
        table,
        table.columns().stream()
            .filter(column -> filled.contains(column.target()) && !column.target().generated())
            .toList(),
        binding.key().stream()
            .map(column -> table.columns().get(table.targetColumns().indexOf(column)))
            .toList(),
        sourceTable.deletesSoftly());
  }

  RowShape shape() {
    return shapeOf(columns);
  }

  /** Packs key tuples into a batch. */
  Batch keys(Collection<byte[]> keyTuples) {
    BatchBuilder batch = new BatchBuilder(binding.source(), Batch.Kind.DELETE, shapeOf(key));
    keyTuples.forEach(tuple -> batch.add(tuple, SourcePosition.SNAPSHOT));
    return batch.build();
  }

  /** Whether only PostgreSQL can normalize the column's values, as for jsonb. */
  static boolean needsServer(CatalogTable.Column column) {
    return wire(column) == WireType.LITERAL || wire(column) == WireType.JSONB;
  }

  /** SQL that unnests an array parameter into values of the column's base type. */
  static String elements(CatalogTable.Column column) {
    return column.fromText(encodedElements(column));
  }

  /** SQL that unnests an array parameter into the values as they were encoded. */
  static String encodedElements(CatalogTable.Column column) {
    return "pg_catalog.unnest(?::pg_catalog." + BinaryArrayParameter.typeName(wire(column)) + "[])";
  }

  private static WireType wire(CatalogTable.Column column) {
    return column.target().type().wireType();
  }

  private static RowShape shapeOf(List<CatalogTable.Column> columns) {
    return new RowShape(columns.stream().map(column -> column.target().field()).toList());
  }
}
