package espelho.query.plan;

import espelho.model.Mask;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableShaping;
import espelho.query.job.StagingLayout;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Keeps the clear values of a table's masked columns out of staging and out of the job's graph. */
record MaskedColumns(TableShaping shaping) {

  boolean contains(SourceColumn field) {
    return shaping.masks(field.name());
  }

  /** The same masks for a staging table whose leading columns are filled from these fields. */
  TableShaping forStaging(List<SourceColumn> fields) {
    Map<String, Mask> masks = new LinkedHashMap<>();
    for (int i = 0; i < fields.size(); i++) {
      String name = StagingLayout.fieldName(i);
      shaping.maskOf(fields.get(i).name()).ifPresent(mask -> masks.put(name, mask));
    }
    return new TableShaping(masks, shaping.key(), shaping.filter());
  }

  /** The table without the keys that would put a masked column's values into the range bounds. */
  SourceTable withoutMaskedBounds(SourceTable table) {
    return new SourceTable(
        table.name(),
        table.objectId(),
        table.columns(),
        table.uniqueKeys().stream().filter(key -> !contains(key.get(0))).toList(),
        table.chunkKey().stream().takeWhile(part -> !contains(part.column())).toList(),
        table.estimatedRows(),
        table.partitioned());
  }
}
