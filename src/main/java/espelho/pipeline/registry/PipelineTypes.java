package espelho.pipeline.registry;

import espelho.config.PipelineSettings;
import espelho.config.SourceSettings;
import espelho.config.yaml.PipelineParser;
import espelho.pipeline.ResolvedPipeline;
import espelho.pipeline.SourceType;
import espelho.pipeline.StreamSourceType;
import espelho.pipeline.TargetType;
import espelho.pipeline.sink.kafka.KafkaTargetType;
import espelho.pipeline.sink.postgres.PostgresTargetType;
import espelho.pipeline.source.kafka.KafkaSourceType;
import espelho.pipeline.source.mixed.MixedSourceType;
import espelho.pipeline.source.query.QuerySourceType;
import espelho.pipeline.source.sqlserver.SqlServerSourceType;
import java.util.List;

/** The registry: every type of source and target. A new type is added to one of the two lists. */
public final class PipelineTypes {
  private static final SourceType QUERY = new QuerySourceType();

  private static final List<SourceType> SOURCES =
      List.of(new SqlServerSourceType(), new KafkaSourceType(), QUERY);

  /** The first is the default. */
  private static final List<TargetType> TARGETS =
      List.of(new PostgresTargetType(), new KafkaTargetType());

  private PipelineTypes() {}

  public static PipelineParser parser() {
    return new PipelineParser(SOURCES, TARGETS);
  }

  /** Looks up the types that read these settings. */
  public static ResolvedPipeline resolve(PipelineSettings settings) {
    String type = settings.target().type();
    TargetType target =
        TARGETS.stream().filter(it -> it.type().equals(type)).findAny().orElseThrow();
    SourceType source = sourceOf(settings.source());
    if (source instanceof StreamSourceType stream && settings.queried().isPresent()) {
      source = new MixedSourceType(stream, QUERY);
    }
    return new ResolvedPipeline(settings, source, target);
  }

  public static SourceType sourceOf(SourceSettings settings) {
    return SOURCES.stream().filter(it -> it.type().equals(settings.type())).findAny().orElseThrow();
  }
}
