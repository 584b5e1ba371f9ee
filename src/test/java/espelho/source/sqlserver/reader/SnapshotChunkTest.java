package espelho.source.sqlserver.reader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.config.SecretMaskKey;
import espelho.config.SecretText;
import espelho.connector.sqlserver.KeyRange;
import espelho.encode.TestMasks;
import espelho.model.Lsn;
import espelho.model.Mask;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SnapshotChunkTest {
  @ParameterizedTest
  @ValueSource(strings = {"", " WHERE [a] >= ? AND ([a] > ? OR ([b] >= 0x01))"})
  void aChunkSavedInTheFirstFormatIsReadWithItsOwnCondition(String where) throws IOException {
    List<String> parameters = where.isEmpty() ? List.of() : List.of("7", "7");
    StreamPosition start = new StreamPosition(new Lsn(1, 2), 1_000, false, Map.of(), Set.of());
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeByte(1);
    out.writeInt(parameters.size());
    for (String parameter : parameters) {
      out.writeUTF(parameter);
    }
    out.writeUTF("dbo");
    out.writeUTF("t");
    out.writeInt(3);
    out.writeBoolean(true);
    out.writeUTF(where);
    start.write(out);

    SnapshotChunk chunk = SnapshotChunk.of(bytes.toByteArray());

    KeyRange range = chunk.bounds().open(TableShaping.NONE);
    assertThat(chunk)
        .isEqualTo(
            new SnapshotChunk(
                new TableName("dbo", "t"), 3, true, new ChunkBounds.Clear(range), start))
        .isEqualTo(SnapshotChunk.of(chunk.toBytes()));
    assertThat(range.query("SELECT * FROM t")).isEqualTo("SELECT * FROM t" + where);
    assertThat(range.parameters()).isEqualTo(parameters);
  }

  @Test
  void theBoundsOfATableWithAHashAreSavedSoThatOnlyItsKeyReadsThem() throws IOException {
    TableShaping hashed = TestMasks.shaping(Map.of("cpf", Mask.HASH));
    KeyRange range =
        new KeyRange(
            List.of(new KeyRange.Seek("[cpf] >= ? AND [b] < 0xCAFE", List.of(TestMasks.CPF))));
    StreamPosition start = new StreamPosition(new Lsn(1, 2), 1_000, false, Map.of(), Set.of());

    byte[] saved =
        new SnapshotChunk(new TableName("dbo", "t"), 3, true, ChunkBounds.of(range, hashed), start)
            .toBytes();

    assertThat(new String(saved, StandardCharsets.ISO_8859_1))
        .doesNotContain(TestMasks.CPF, "CAFE");
    ChunkBounds restored = SnapshotChunk.of(saved).bounds();
    assertThat(restored.open(hashed)).isEqualTo(range);
    TableShaping other =
        new TableShaping(
            hashed.masks(), SecretMaskKey.of(new SecretText(TestMasks.KEY + "!")), null);
    assertThatThrownBy(() -> restored.open(other)).hasMessageContaining("another mask_key");
  }
}
