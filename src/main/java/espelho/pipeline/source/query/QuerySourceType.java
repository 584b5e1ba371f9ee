package espelho.pipeline.source.query;

import espelho.commit.store.StateStore;
import espelho.config.AllowedRestrictions;
import espelho.config.ExtractionSettings;
import espelho.config.QueriedSource;
import espelho.config.QuerySourceSettings;
import espelho.config.SecretText;
import espelho.config.SourceSettings;
import espelho.config.TableMapping;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.RestrictionSection;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import espelho.job.StartCommandContext;
import espelho.ops.InspectedPipeline;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.cutover.CatchUpCheck;
import espelho.ops.cutover.QueryCatchUpCheck;
import espelho.ops.selftest.SelfTestPlan;
import espelho.ops.status.PipelineStatus;
import espelho.ops.status.QueryStatus;
import espelho.ops.verify.ComparisonSource;
import espelho.ops.verify.QueryComparisonSource;
import espelho.pipeline.ResolvedPipeline;
import espelho.pipeline.RunOptions;
import espelho.pipeline.SourceType;
import espelho.query.source.SourceUrl;
import espelho.report.CommandOutcome;
import java.net.URL;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** The source type {@code query}: SQL Server or PostgreSQL, read by a bounded job in each pass. */
public final class QuerySourceType implements SourceType {
  private static final Pattern URL = Pattern.compile("jdbc:(sqlserver://|postgresql:).*");
  private static final Pattern CREDENTIAL =
      Pattern.compile("(?i)[?&;] *(user(name)?|password) *=|//[^/;?]*@");
  private static final String IN_URL = "Put it in url.";
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.ofEntries(
          Map.entry("user", ConnectionSection.useSetting("user")),
          Map.entry("username", ConnectionSection.useSetting("user")),
          Map.entry("password", ConnectionSection.useSetting("password")),
          Map.entry("servername", IN_URL),
          Map.entry("portnumber", IN_URL),
          Map.entry("database", IN_URL),
          Map.entry("databasename", IN_URL));

  @Override
  public String type() {
    return QuerySourceSettings.TYPE;
  }

  @Override
  public SourceSettings read(YamlSection source) {
    YamlValue written = source.required("url");
    Optional<SecretText> url = written.secretText();
    String text = url.map(SecretText::resolve).map(String::strip).orElse(null);
    if (text != null && !URL.matcher(text).matches()) {
      written.problem(
          "is not a JDBC URL of SQL Server or PostgreSQL.",
          "Write jdbc:sqlserver://HOST:PORT;databaseName=NAME or jdbc:postgresql://HOST:PORT/NAME.");
    } else if (text != null && CREDENTIAL.matcher(text).find()) {
      written.problem(
          "holds a user name or password.", "Use the section's own user and password settings.");
    }
    return new QuerySourceSettings(
        url.orElse(new SecretText("")),
        ConnectionSection.sqlServerUser(source, text == null ? "" : text),
        ConnectionSection.password(source),
        ConnectionSection.properties(source, RESERVED_PROPERTIES),
        source.optional("chunk_rows").integer(1, 1_000_000_000).orElse(200_000),
        Duration.ofSeconds(
            source.optional("query_timeout_seconds").integer(1, 86_400).orElse(1800)),
        text == null || text.startsWith(SourceUrl.SQL_SERVER)
            ? RestrictionSection.read(source)
            : AllowedRestrictions.NONE);
  }

  @Override
  public Optional<ExtractionSettings> readExtraction(YamlSection table, ZoneId zone) {
    return Optional.of(ExtractionSection.read(table, zone));
  }

  @Override
  public CommandOutcome check(ResolvedPipeline pipeline, StartCommandContext context) {
    return new QueryRunner(pipeline.settings(), context).check();
  }

  @Override
  public CommandOutcome run(
      ResolvedPipeline pipeline, StartCommandContext context, RunOptions options) {
    return new QueryRunner(pipeline.settings(), context).run(options.pass(), options.every());
  }

  @Override
  public PipelineStatus status(
      ResolvedPipeline pipeline, StateStore store, String stateDir, Instant now) {
    return QueryStatus.of(pipeline.settings(), now);
  }

  @Override
  public CatchUpCheck catchUpCheck(InspectedPipeline inspected) {
    return new QueryCatchUpCheck(inspected);
  }

  @Override
  public Optional<SourceInspector.Factory> catalog(SourceSettings settings) {
    return Optional.of(() -> SourceInspector.of((QuerySourceSettings) settings));
  }

  @Override
  public Optional<SelfTestPlan> selfTest(
      SourceSettings settings, List<TableMapping> tables, boolean deadLetters) {
    return SelfTestPlan.ofQuery((QuerySourceSettings) settings, tables);
  }

  @Override
  public Optional<ComparisonSource.Factory> comparison(SourceSettings settings) {
    return Optional.of(
        (inspected, listener) ->
            new QueryComparisonSource(inspected, (QueriedSource) settings, listener));
  }
}
