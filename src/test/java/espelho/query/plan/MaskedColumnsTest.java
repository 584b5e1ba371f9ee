package espelho.query.plan;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Mask;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MaskedColumnsTest {
  @Test
  void aTableIsSplitOnlyByTheColumnsBeforeAMaskedOne() {
    SourceColumn tenant = column("Tenant");
    SourceColumn cpf = column("CPF");
    List<SourceColumn> key = List.of(tenant, cpf, column("Year"));
    SourceTable table =
        new SourceTable(
            new TableName("dbo", "t"),
            1,
            key,
            List.of(List.of(cpf), key),
            key.stream().map(column -> new SourceTable.KeyColumn(column, false)).toList(),
            0,
            false);

    SourceTable split =
        new MaskedColumns(new TableShaping(Map.of("cpf", Mask.HASH), null, null))
            .withoutMaskedBounds(table);

    assertThat(split.uniqueKeys()).containsExactly(key);
    assertThat(split.chunkKey()).map(SourceTable.KeyColumn::column).containsExactly(tenant);
  }

  private static SourceColumn column(String name) {
    return new SourceColumn(
        0, name, "int", SourceTypeCategory.INTEGER, "integer", 4, 10, 0, null, false, false, 0);
  }
}
