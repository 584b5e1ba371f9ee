package espelho.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.List;
import org.junit.jupiter.api.Test;

class FlatMessageEncoderTest {
  private static final TableName TABLE = new TableName("dbo", "item");

  @Test
  void keysThatSomeTargetHoldsEqualShareAPartition() {
    OffsetDateTime noon = OffsetDateTime.parse("2026-07-26T12:00:00.0000011Z");
    for (List<Object> alike :
        List.<List<Object>>of(
            List.of("ação", "AÇÃO  "),
            List.of(7, 7L, new BigDecimal("7.00"), 7.0),
            List.of(0.0, -0.0),
            List.of(noon, noon.plusNanos(100).withOffsetSameInstant(ZoneOffset.ofHours(-3))))) {
      assertThat(
              alike.stream()
                  .map(key -> row(FlatMessageEncoder.FIELD, key).partitionHash())
                  .distinct())
          .as("%s", alike)
          .hasSize(1);
    }
  }

  @Test
  void theSpreadOfAKeyNeverChanges() {
    // CRC-32C of the key's text and a zero byte, less its last bit.
    assertThat(row(FlatMessageEncoder.FIELD, 42).partitionHash()).isEqualTo(69980617);
  }

  @Test
  void keysAreOneOnlyWhereTheSourceHoldsThemEqual() {
    assertThat(change(FlatMessageEncoder.CASELESS_FIELD, "a").key())
        .isEqualTo(change(FlatMessageEncoder.CASELESS_FIELD, "A ").key());
    assertThat(change(FlatMessageEncoder.FIELD, "a").key())
        .isEqualTo(change(FlatMessageEncoder.FIELD, "a ").key())
        .isNotEqualTo(change(FlatMessageEncoder.FIELD, "A").key());
  }

  @Test
  void aMessageKeepsWhatPostgresCannot() {
    assertThat(
            new String(row(FlatMessageEncoder.FIELD, "a\0\ud800").value(), StandardCharsets.UTF_8))
        .isEqualTo("{\"k\":\"a\\u0000\\uD800\"}");
  }

  @Test
  void aNullKeyIsRefused() {
    assertThatThrownBy(() -> change(FlatMessageEncoder.FIELD, null))
        .hasMessageContaining("dbo.item")
        .hasMessageContaining("key column k is null");
  }

  private static OutgoingFlatMessage row(ColumnType type, Object key) {
    return OutgoingFlatMessage.read(
        ByteBuffer.wrap(change(type, key).tuple()).position(TupleLayout.HEADER_BYTES));
  }

  private static Change change(ColumnType type, Object key) {
    List<TargetColumn> columns = List.of(new TargetColumn(1, "k", type, false, false, false));
    return RowEncoder.of(
            new TableBinding(TABLE, TABLE, columns, columns, ColumnNameRules.AS_IS), ZoneOffset.UTC)
        .encodeValues(Op.CREATE, List.of("k"), new Object[] {key}, SourcePosition.SNAPSHOT, 0);
  }
}
