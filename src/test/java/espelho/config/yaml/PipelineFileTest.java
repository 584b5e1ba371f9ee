package espelho.config.yaml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import espelho.config.AllowedRestrictions;
import espelho.config.KafkaEncoding;
import espelho.config.KafkaFormat;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.TableName;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PipelineFileTest {
  private static final String MINIMAL =
      """
      name: erp
      source:
        type: sqlserver_cdc
        host: erp-db
        database: produção
        user: reader
      target:
        host: replica-db
        database: replica
        user: writer
      tables:
        - source_schema: dbo
          source_table: itens
          primary_key: ID
      """;
  private static final String KAFKA =
      MINIMAL.replaceFirst(
          "(?s)  type.*reader", "  type: kafka\n  bootstrap_servers: a:1, b:2\n  topics: [x, y]");
  private static final SecretText NONE = new SecretText("");

  @TempDir Path folder;
  private final CheckFindings findings = new CheckFindings();

  @Test
  void everyDefaultIsPinned() throws IOException {
    TableMapping itens =
        new TableMapping(
            new TableName("dbo", "itens"),
            List.of("ID"),
            new TableName("public", "itens"),
            ColumnNameRules.AS_IS);

    assertThat(read(MINIMAL))
        .isEqualTo(
            new PipelineSettings(
                "erp",
                "1",
                null,
                folder.toString(),
                Duration.ofSeconds(1),
                null,
                ZoneOffset.UTC,
                64 << 20,
                0,
                false,
                false,
                0,
                new SqlServerSettings(
                    "erp-db",
                    1433,
                    "produção",
                    new SecretText("reader"),
                    NONE,
                    Map.of(),
                    20_000,
                    128 << 20,
                    AllowedRestrictions.NONE),
                new PostgresSettings(
                    "replica-db",
                    5432,
                    "replica",
                    new SecretText("writer"),
                    NONE,
                    "require",
                    null,
                    Map.of(),
                    "public",
                    10_000,
                    Duration.ofSeconds(10),
                    Duration.ofSeconds(300),
                    4,
                    "espelho",
                    PostgresSettings.CommitRecordMode.AUTO,
                    false,
                    PostgresSettings.ApplyMode.ATOMIC),
                List.of(itens),
                List.of()));
    assertThat(findings.warnings()).isEmpty();
  }

  @Test
  void everySettingReachesItsPlace() throws IOException {
    PipelineSettings pipeline =
        read(
            """
            name: no
            group_id_suffix: 007
            state_dir: s3://bucket/my state
            checkpoint_interval: 500 ms
            parallelism: "2"
            column_naming: snake_case
            source_time_zone: america/sao_paulo
            buffer_mb: 8
            unmapped_tables: skip
            allow_partial_history: yes
            source: {type: sqlserver_cdc, host: "::1", port: '14330', database: 1.10, user: u,
              password: "${env:PATH}", properties: {encrypt: true}, chunk_rows: 5_000,
              max_transaction_mb: 4096}
            target: {type: postgres, host: h, port: 6543, database: d, user: w, password: " p ",
              ssl_mode: Verify-Full, ssl_root_cert: ca.pem, properties: {a: 010}, default_schema: s,
              batch_rows: 5, flush_seconds: 6, query_timeout_seconds: 7, max_connections: 8,
              control_schema: c, rebuild_indexes: yes, apply: Parallel}
            tables:
              - source_schema: dbo
                source_table: Order Details
                primary_key: PEDIDO_ID, ITEM ID
                target_table: '"Vendas"."Itens.X"'
                mode: upsert
                columns: {QTD: quantidade}
                exclude_columns: [CPF]
            """);
    TableMapping table =
        new TableMapping(
            new TableName("dbo", "Order Details"),
            List.of("PEDIDO_ID", "ITEM ID"),
            new TableName("\"Vendas\"", "\"Itens.X\""),
            new ColumnNameRules(true, Map.of("QTD", "quantidade"), List.of("CPF")));

    assertThat(pipeline)
        .isEqualTo(
            new PipelineSettings(
                "no",
                "007",
                "s3://bucket/my state",
                folder.toString(),
                Duration.ofMillis(500),
                2,
                ZoneId.of("America/Sao_Paulo"),
                8 << 20,
                0,
                true,
                true,
                0,
                new SqlServerSettings(
                    "::1",
                    14330,
                    "1.10",
                    new SecretText("u"),
                    new SecretText("${env:PATH}"),
                    Map.of("encrypt", new SecretText("true")),
                    5000,
                    4096L << 20,
                    AllowedRestrictions.NONE),
                new PostgresSettings(
                    "h",
                    6543,
                    "d",
                    new SecretText("w"),
                    new SecretText(" p "),
                    "verify-full",
                    "ca.pem",
                    Map.of("a", new SecretText("010")),
                    "s",
                    5,
                    Duration.ofSeconds(6),
                    Duration.ofSeconds(7),
                    8,
                    "c",
                    PostgresSettings.CommitRecordMode.AUTO,
                    true,
                    PostgresSettings.ApplyMode.PARALLEL),
                List.of(table),
                List.of()));
    assertThat(findings.warnings())
        .singleElement()
        .asString()
        .contains("line 14: password is written in place");
  }

  @Test
  void aKafkaSourceTakesItsOwnOptions() throws IOException {
    PipelineSettings pipeline =
        read(
            KAFKA.replace(
                "  topics", "  unmapped_tables: skip\n  allow_partial_history: true\n  topics"));

    assertThat(pipeline.source())
        .isEqualTo(
            new KafkaSourceSettings(
                "a:1,b:2", List.of("x", "y"), Map.of(), KafkaFormat.FLAT, KafkaEncoding.JSON));
    assertThat(pipeline.skipUnmappedTables()).isTrue();
    assertThat(pipeline.allowPartialHistory()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"250ms,250", "1.5 Seconds,1500", "0.1 min,6000", "2 minutes,10000"})
  void theCheckpointIntervalIsNeverLongerThanFlushSeconds(String written, long millis)
      throws IOException {
    assertThat(read(MINIMAL + "checkpoint_interval: " + written).checkpointInterval())
        .isEqualTo(Duration.ofMillis(millis));
  }

  @Test
  void onlySecretsStayReferences() throws IOException {
    Path secret = Files.writeString(folder.resolve("a secret"), "\ufeffs3cret\r\n");
    String reference = "${file:" + secret + "}";
    PostgresSettings target =
        read(MINIMAL.replace("replica-db", reference + "\n  password: " + reference)).postgres();

    assertThat(target.host()).isEqualTo("s3cret");
    assertThat(target.password().written()).isEqualTo(reference);
    assertThat(target.password().resolve()).isEqualTo("s3cret");
    assertThat(findings.warnings()).isEmpty();
  }

  @Test
  void anyNumberOfTablesCanShareSettingsThroughAnAnchor() throws IOException {
    String tables =
        IntStream.range(0, 200)
            .mapToObj("  - {<<: *common, source_table: t%d, source_schema: own}\n"::formatted)
            .collect(Collectors.joining());
    String anchor = "x-common: &common {source_schema: dbo, primary_key: [A, B]}\n";

    TableMapping last = read(anchor + MINIMAL + tables).tables().get(200);

    assertThat(last.source()).isEqualTo(new TableName("own", "t199"));
    assertThat(last.primaryKey()).containsExactly("A", "B");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aFileSavedOnWindowsReadsLikeACleanOne(String encoding) throws IOException {
    String saved = "\ufeff" + MINIMAL.replace("\n", " \t\r\n\t\r\n");

    assertThat(read(saved.getBytes(Charset.forName(encoding)))).contains(read(MINIMAL));
  }

  @Test
  void anEmojiMayStandAnywhereInALongFile() throws IOException {
    PipelineSettings clean = read(MINIMAL);

    assertThat(read("#" + "😀".repeat(2000) + "\n" + MINIMAL)).isEqualTo(clean);
    assertThat(read("# " + "😀".repeat(2000) + "\n" + MINIMAL)).isEqualTo(clean);
  }

  @Test
  void allProblemsComeAtOnceInTheFilesOrder() throws IOException {
    String text =
        MINIMAL.replace("name: erp", "name: e r p").replace("  user: writer", "  usr: writer")
            + "batch_rows: 5\n";

    assertThat(problems(text.getBytes(UTF_8)))
        .containsExactly(
            ", line 1: name is not valid. Give up to 100 unaccented letters, digits, - and _.",
            ", line 7: user is missing under target. Add it.",
            ", line 10: usr is not a known key under target. The nearest known key is user.",
            ", line 15: batch_rows is not a known key at the top level. The nearest known key is"
                + " buffer_mb. If you mean batch_rows, it belongs under target.");
  }

  static Stream<Arguments> mistakes() {
    String table = "  - {source_schema: %s, source_table: %s, primary_key: ID}";
    return Stream.of(
        arguments("# nothing\n", "the file is empty"),
        arguments("```yaml\n" + MINIMAL, "line 1: a Markdown code fence"),
        arguments("s3cret", "the file is not a group of settings"),
        arguments(MINIMAL + "name: again", "line 15: name is given twice"),
        arguments(MINIMAL + "group_id_suffix:", "line 15: group_id_suffix has no value"),
        arguments(MINIMAL + "checkpoint_interval: 1000", "a number and a unit"),
        arguments(MINIMAL + "source_time_zone: BRT", "Give a zone such as"),
        arguments(MINIMAL + "state_dir: ~/state", "${env:HOME}"),
        arguments(MINIMAL + "---\nname: b", "line 15: a second YAML document"),
        arguments(MINIMAL + "x-a: " + "[".repeat(60), "deeper than 50"),
        arguments(MINIMAL + "#".repeat(PipelineFileText.MAX_BYTES), "over the limit of 4 MiB"),
        arguments(MINIMAL + table.formatted("DBO", "Itens"), "maps DBO.Itens, as line 12 does"),
        arguments(
            MINIMAL + table.formatted("hr", "itens"),
            "to public.itens, where line 12 writes dbo.itens"),
        arguments(MINIMAL + "    exclude_columns: id", "lists ID, which is part of primary_key"),
        arguments(MINIMAL + "    target_table: a.b.c", "line 15: target_table is not valid"),
        arguments(MINIMAL + "    target_table: \"A\".\"B\"", "text follows a closing quote"),
        arguments(MINIMAL + "    columns: {A: x, B: x}", "second field renamed to x"),
        arguments(MINIMAL + "on_bad_record: skip", "fail, dead_letter"),
        arguments(MINIMAL + "max_dead_letters: 0", "max_dead_letters"),
        arguments(MINIMAL + "    mode: append", "upsert, soft_delete, history"),
        arguments(
            MINIMAL + "    mode: history\n    initial_load: staged",
            "mode is history, whose old rows"),
        arguments(MINIMAL.replace("ID", "[]"), "line 14: primary_key is empty"),
        arguments(MINIMAL.replace("ID", "A,,B"), "a comma with no name"),
        arguments(MINIMAL.replace("- source", "  source"), "tables is not a list"),
        arguments(MINIMAL.replace("sqlserver_cdc", "oracle"), "one of sqlserver_cdc, kafka"),
        arguments(MINIMAL.replace("erp-db", "erp-db:1433"), "line 4: host is not valid"),
        arguments(MINIMAL.replace("replica-db", "[a, b/c]"), "line 8: host is not valid"),
        arguments(MINIMAL.replace("replica-db", "a, b:70000"), "line 8: host is not valid"),
        arguments(MINIMAL.replace("replica-db", "[]"), "line 8: host is empty"),
        arguments(KAFKA.replace("a:1", "a"), "Give each broker as host:port"),
        arguments(KAFKA.replace("y]", "y]\n  properties: {group.id: g}"), "group.id cannot be set"),
        arguments(
            KAFKA.replace("y]", "y]\n  unmapped_tables: skip") + "unmapped_tables: fail",
            "is also given on line"),
        inTarget("  port: 65536", "port is not valid. Give a whole number from 1 to 65535"),
        inTarget("  apply: true", "apply is not valid. Give one of atomic, parallel"),
        inTarget("  rebuild_indexes: always", "rebuild_indexes is not valid. Give true or false"),
        arguments(MINIMAL + "apply: parallel", "it belongs under target"),
        arguments(MINIMAL + "    rebuild_indexes: true", "it belongs under target"),
        inTarget("  properties: {sslmode: disable}", "sslmode cannot be set"),
        inTarget("  properties: {a: x,s3cret}", "inside braces there is a key without a value"),
        inTarget("  properties: {a: ${env:s3cret}}", "a reference inside braces is not quoted"),
        inTarget("  password: ${env:ESPELHO_UNSET}", "password cannot be resolved"),
        inTarget("  password: ${file:no such file}", "password cannot be resolved"),
        inTarget("  password: ${s3cret}", "password has a reference that is neither"),
        inTarget("  password: ${ENV:s3cret}", "password has a reference that is neither"),
        inTarget("  password: ${env:s3cret", "password has a reference that is neither"),
        inTarget("  password: ${env:A:-s3cret}", "password has a reference that is neither"),
        inTarget("  password: *s3cret", "a value begins with *"),
        inTarget("  password: !s3cret", "password begins with !"),
        inTarget("  password: &s3cret", "password has no value"),
        inTarget("  password: @s3cret", "a value begins with a reserved sign"),
        inTarget("  password: s3cret: x", "this is not valid YAML"),
        inTarget("  password:s3cret", "a colon has no space after it"),
        inTarget("  password: \"s3cret", "a quote is not closed"),
        inTarget("  password: \"s3cret\\q\"", "a backslash stands inside double quotes"),
        inTarget("  password: “s3cret”", "there are typographic quotes"),
        inTarget("  password: s3cret\u0007", "there is a control character"),
        inTarget("  password: s3cret\u00a0# note", "there is a non-breaking"),
        inTarget("\u00a0\u00a0password: s3cret", "there is a non-breaking"),
        inTarget("\tpassword: s3cret", "a tab is used"));
  }

  private static Arguments inTarget(String line, String expected) {
    return arguments(
        MINIMAL.replace("target:\n", "target:\n" + line + "\n"), "line 8: " + expected);
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("mistakes")
  void aMistakeGetsOneProblemThatNamesItsCauseAndNoSecret(String text, String expected)
      throws IOException {
    assertThat(problems(text.getBytes(UTF_8)))
        .singleElement()
        .asString()
        .contains(expected)
        .doesNotContain("s3cret");
  }

  @ParameterizedTest
  @ValueSource(strings = {"[a, 'b:6', '::1', '[::2]:7']", "a, b:6, ::1, [::2]:7"})
  void theTargetMayListHostsWithOrWithoutPorts(String hosts) throws IOException {
    assertThat(read(MINIMAL.replace("replica-db", hosts + "\n  port: 5")).postgres().addresses())
        .map(Object::toString)
        .containsExactly("a:5", "b:6", "[::1]:5", "[::2]:7");
  }

  @Test
  void latin1IsRefusedAtItsFirstAccent() throws IOException {
    assertThat(problems(MINIMAL.getBytes(StandardCharsets.ISO_8859_1)))
        .singleElement()
        .asString()
        .contains("line 5", "Save it as UTF-8");
  }

  @Test
  void aPathThatIsNoFileIsRefused() {
    assertThat(PipelineFile.read(folder, findings)).isEmpty();
    assertThat(PipelineFile.read(folder.resolve("absent.yaml"), findings)).isEmpty();
    assertThat(findings.problems().toString()).contains("is a directory", "no such file");
  }

  private Path file() {
    return folder.resolve("my pipeline.yaml");
  }

  private Optional<PipelineSettings> read(byte[] bytes) throws IOException {
    return PipelineFile.read(Files.write(file(), bytes), findings);
  }

  private PipelineSettings read(String text) throws IOException {
    Optional<PipelineSettings> pipeline = read(text.getBytes(UTF_8));
    assertThat(findings.problems()).isEmpty();
    return pipeline.orElseThrow();
  }

  private List<String> problems(byte[] bytes) throws IOException {
    assertThat(read(bytes)).isEmpty();
    return findings.problems().stream()
        .map(problem -> problem.toString().replace(file().toString(), ""))
        .toList();
  }
}
