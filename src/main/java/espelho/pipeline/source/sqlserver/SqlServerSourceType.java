package espelho.pipeline.source.sqlserver;

import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.config.SourceSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.RestrictionSection;
import espelho.config.yaml.YamlSection;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.selftest.SelfTestPlan;
import espelho.ops.verify.CdcComparisonSource;
import espelho.ops.verify.ComparisonSource;
import espelho.pipeline.StreamSourceType;
import espelho.pipeline.source.query.ExtractionSection;
import espelho.source.ChangeSource;
import espelho.source.sqlserver.SqlServerChangeSource;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The source type {@code sqlserver_cdc}: SQL Server's change data capture. */
public final class SqlServerSourceType implements StreamSourceType {
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.of(
          "user", ConnectionSection.useSetting("user"),
          "username", ConnectionSection.useSetting("user"),
          "password", ConnectionSection.useSetting("password"),
          "servername", ConnectionSection.useSetting("host"),
          "portnumber", ConnectionSection.useSetting("port"),
          "database", ConnectionSection.useSetting("database"),
          "databasename", ConnectionSection.useSetting("database"));

  @Override
  public String type() {
    return SqlServerSettings.TYPE;
  }

  @Override
  public SourceSettings read(YamlSection source) {
    return new SqlServerSettings(
        ConnectionSection.host(source),
        ConnectionSection.port(source, 1433),
        source.required("database").text().orElse(""),
        ConnectionSection.sqlServerUser(source, ""),
        ConnectionSection.password(source),
        ConnectionSection.properties(source, RESERVED_PROPERTIES),
        source.optional("chunk_rows").integer(1, 10_000_000).orElse(20_000),
        (long) source.optional("max_transaction_mb").integer(1, 65_536).orElse(128) << 20,
        RestrictionSection.read(source));
  }

  @Override
  public Optional<ExtractionSettings> readExtraction(YamlSection table, ZoneId zone) {
    return ExtractionSection.readBesideStream(table, zone);
  }

  @Override
  public boolean canAddColumns() {
    return true;
  }

  @Override
  public ChangeSource changeSource(PipelineSettings pipeline) {
    return new SqlServerChangeSource(
        (SqlServerSettings) pipeline.source(), List.of(), pipeline.sourceTimeZone());
  }

  @Override
  public Optional<SourceInspector.Factory> catalog(SourceSettings settings) {
    return Optional.of(() -> SourceInspector.of((SqlServerSettings) settings));
  }

  @Override
  public Optional<SelfTestPlan> selfTest(
      SourceSettings settings, List<TableMapping> tables, boolean deadLetters) {
    return Optional.of(SelfTestPlan.ofCapture((SqlServerSettings) settings, tables, deadLetters));
  }

  @Override
  public Optional<ComparisonSource.Factory> comparison(SourceSettings settings) {
    return Optional.of(
        (inspected, listener) ->
            new CdcComparisonSource(inspected, (SqlServerSettings) settings, listener));
  }
}
