package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.config.KafkaFormat;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.TransformSettings;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/** Creates the configured message format. It is serialized to each source reader. */
public record MessageFormatFactory(
    PipelineSettings pipeline,
    KafkaSourceSettings settings,
    List<TableBinding> bindings,
    Map<TableName, LogPositions> resumed)
    implements Serializable {
  /** {@code partitionCount} looks up a topic's current number of partitions. */
  public MessageFormat open(ToIntFunction<String> partitionCount) {
    MessageFormat format =
        resumeOffsets().known().isEmpty()
            ? open(partitionCount, table -> true)
            : new ReloadDuplicateFilter(resumeOffsets(), wanted -> open(partitionCount, wanted));
    return pipeline.maxDeadLetters() > 0 ? new DeadLetteringFormat(format) : format;
  }

  public ResumeOffsets resumeOffsets() {
    return new ResumeOffsets(bindings.stream().map(TableBinding::source).toList(), resumed);
  }

  private MessageFormat open(
      ToIntFunction<String> partitionCount, Predicate<KafkaRowEncoder> wanted) {
    MessageTableResolver tables =
        new MessageTableResolver(
            bindings, pipeline.sourceTimeZone(), pipeline.skipUnmappedTables(), wanted);
    KafkaFormat format = settings.format();
    if (format instanceof DebeziumSettings debezium) {
      return new DebeziumFormat(debezium, tables, settings.topics(), partitionCount);
    } else if (format instanceof TransformSettings transform) {
      return new TransformFormat(transform, tables);
    } else if (format instanceof KafkaFormat.Plugin plugin) {
      return PluginFormat.load(plugin, tables);
    }
    return new FlatFormat(tables);
  }

  public void check(CheckFindings findings) {
    if (settings.format() instanceof KafkaFormat.Plugin plugin) {
      try {
        MessageTableResolver none =
            new MessageTableResolver(List.of(), pipeline.sourceTimeZone(), true, table -> true);
        PluginFormat.load(plugin, none).close();
      } catch (EspelhoException e) {
        findings.problem(e);
      }
    } else if (settings.format() instanceof DebeziumSettings debezium) {
      for (DebeziumSettings.FieldType type : debezium.fieldTypes()) {
        if (pipeline.tables().stream()
            .noneMatch(table -> DebeziumValues.fieldOf(type, table.source()).isPresent())) {
          findings.problem(
              "field_types names " + type.path() + ", which is in no mapped table.",
              "Write it as schema.table.field, with the source's names.");
        }
      }
    }
  }
}
