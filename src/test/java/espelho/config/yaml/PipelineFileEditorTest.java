package espelho.config.yaml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PipelineFileEditorTest {
  private static final String ENTRY = "- {source_schema: dbo, source_table: ação, primary_key: id}";
  private static final String SETTINGS =
      """
      name: erp \t
      source: {type: sqlserver_cdc, host: erp-db, database: produção, user: reader}
      target: {host: replica-db, database: replica, user: writer}
      """
          .replace("\n", "\r\n");

  @TempDir private Path folder;

  @ParameterizedTest
  @CsvSource({"UTF-8, 0", "UTF-8, 1", "UTF-16LE, 1", "UTF-16BE, 1", "UTF-16LE, 2"})
  void theEncodingByteOrderMarksAndLineEndsAreKept(Charset charset, int marks) throws IOException {
    String start = "\ufeff".repeat(marks);
    Path file = folder.resolve("pipeline.yaml");
    Files.writeString(file, start + "tables: []\r\n" + SETTINGS, charset);

    PipelineFile.edit(file, new CheckFindings()).orElseThrow().add(List.of(ENTRY));

    assertThat(Files.readString(file, charset))
        .isEqualTo(start + "tables: \r\n  " + ENTRY + "\r\n" + SETTINGS);
  }

  @Test
  void aFileThatWasEditedMeanwhileIsLeftAlone() throws IOException {
    Path file = Files.writeString(folder.resolve("pipeline.yaml"), SETTINGS);
    PipelineFileEditor editor = PipelineFile.edit(file, new CheckFindings()).orElseThrow();
    Files.writeString(file, SETTINGS + "# mine\n");

    assertThatIOException()
        .isThrownBy(() -> editor.add(List.of(ENTRY)))
        .withMessage("it was edited meanwhile");
    assertThat(Files.readString(file)).isEqualTo(SETTINGS + "# mine\n");
  }
}
