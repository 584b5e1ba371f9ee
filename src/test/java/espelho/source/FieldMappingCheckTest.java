package espelho.source;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.encode.TestMasks;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.Mask;
import espelho.model.TableBinding;
import espelho.source.kafka.format.DebeziumFixtures;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FieldMappingCheckTest {

  @Test
  void aMaskWithoutItsColumnIsRefusedEvenOnResuming() {
    assertThat(problems("TaxNumber")).singleElement().asString().contains("no column TaxNumber");
  }

  @Test
  void aMaskedColumnIsFoundByTheSourcesSpelling() {
    assertThat(problems("TAXID")).singleElement().asString().contains("tax_id", "type is int8");
  }

  private static List<CheckFindings.Finding> problems(String masked) {
    TableBinding plain = DebeziumFixtures.table("dbo.person", "id int4", "tax_id int8");
    TableBinding binding =
        new TableBinding(
                plain.source(),
                plain.target(),
                plain.columns(),
                plain.key(),
                new ColumnNameRules(true, Map.of(), List.of()))
            .withShaping(TestMasks.shaping(Map.of(masked, Mask.HASH)));
    CheckFindings findings = new CheckFindings();
    new FieldMappingCheck(binding, List.of("Id", "TaxId"), findings).checkNamedFields(true);
    return findings.problems();
  }
}
