package espelho.config.yaml;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.AllowedRestrictions;
import espelho.config.CalendarInterval;
import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.config.QualitySettings;
import espelho.config.QuerySourceSettings;
import espelho.config.SecretText;
import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QueryFileTest {
  private static final String URL = "jdbc:postgresql://erp/erp";

  @TempDir Path folder;
  private final CheckFindings findings = new CheckFindings();

  private Optional<PipelineSettings> read(String url, String table) throws IOException {
    return PipelineFile.read(
        Files.writeString(
            folder.resolve("pipeline.yaml"),
            """
        name: erp
        source: {type: query, url: "%s", user: u}
        target: {host: h, database: d, user: u}
        tables: [{source_schema: dbo, source_table: t, primary_key: id, %s}]
        """
                .formatted(url, table)),
        findings);
  }

  @Test
  void everyDefaultIsPinned() throws IOException {
    PipelineSettings pipeline = read(URL, "mode: period_snapshot").orElseThrow();

    assertThat(pipeline.source())
        .isEqualTo(
            new QuerySourceSettings(
                new SecretText(URL),
                new SecretText("u"),
                new SecretText(""),
                Map.of(),
                200_000,
                Duration.ofMinutes(30),
                AllowedRestrictions.NONE));
    assertThat(pipeline.tables().get(0).primaryKey()).containsExactly("snapshot_date", "id");
    assertThat(pipeline.tables().get(0).extraction())
        .isEqualTo(
            new ExtractionSettings(
                ExtractionSettings.Mode.PERIOD_SNAPSHOT,
                List.of(),
                null,
                null,
                new QualitySettings(
                    List.of(),
                    List.of(),
                    Map.of(),
                    0,
                    Map.of(),
                    List.of(),
                    QualitySettings.OnFail.FAIL),
                null,
                new ExtractionSettings.Period(
                    "snapshot_date", new CalendarInterval(1, ChronoUnit.DAYS)),
                false,
                Duration.ofMinutes(10)));
  }

  @Test
  void aCatchUpThatIsSwitchedOffNeedsNothing() throws IOException {
    assertThat(
            read(URL, "execution: {catchup: {enabled: false, interval: 1 day}}")
                .orElseThrow()
                .tables()
                .get(0)
                .extraction()
                .window())
        .isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      mode: append | append needs watermark_columns or an execution window
      mode: snapshot_reconcile_soft_delete, watermark_columns: [at] | watermark_columns cannot be used with mode snapshot_reconcile_soft_delete
      mode: snapshot_reconcile_soft_delete, filter: v > 1 | filter cannot be used with mode snapshot_reconcile_soft_delete
      mode: full_refresh, execution: {window: {column: at, start: 2026-01-01, end: 2026-01-02, interval: 1d}} | window cannot be used with mode full_refresh
      mode: period_snapshot, execution: {catchup: {column: at, interval: 1d}} | catchup cannot be used with mode period_snapshot
      overlap: 5 minutes | there is no mark
      period: 1 day | only for mode period_snapshot
      watermark_columns: [at], execution: {catchup: {column: day, interval: 1d}} | not the first of watermark_columns
      execution: {window: {column: at, start: 2026-01-02, end: 2026-01-02, interval: 1d}} | end is not after start
      execution: {window: {column: at, start: 01/02/2026, end: 2026-02-30, interval: 1d}} | start is not valid. Give an ISO 8601 date
      execution: {window: {column: at, end: 2026-01-02, interval: 1d}} | start is missing under window
      execution: {catchup: {column: at, interval: 30 seconds}} | minutes, hours, days, weeks or months
      execution: {catchup: {column: at, interval: 1d, label_format: '%Q'}} | label_format is not valid
      quality: {max_null_ratio: {v: 5%}} | a number from 0 to 1
      quality: {notnull: [v]} | The nearest known key is not_null
      """)
  void whatCannotWorkIsRefusedWithItsReason(String table, String reason) throws IOException {
    assertThat(read(URL, table)).isEmpty();
    assertThat(findings.problems().toString()).contains("line 4", reason);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:sqlserver://erp;Password=secret",
        "jdbc:postgresql://u:secret@erp/erp",
        "postgres://secret/erp"
      })
  void aUrlWithAPasswordOrOfAnotherKindIsRefusedWithoutBeingQuoted(String url) throws IOException {
    assertThat(read(url, "mode: upsert")).isEmpty();
    assertThat(findings.problems().toString()).contains("line 2: url").doesNotContain("secret");
  }

  @ParameterizedTest
  @ValueSource(strings = {"query-watermark.yaml", "query-snapshots.yaml", "query-backfill.yaml"})
  void theExamplesAreValid(String name) throws IOException {
    String text =
        Files.readString(Path.of("examples", name)).replaceAll("\\$\\{env:\\w+}", "\\${env:PATH}");

    PipelineFile.read(Files.writeString(folder.resolve(name), text), findings);
    assertThat(findings.problems()).isEmpty();
  }
}
