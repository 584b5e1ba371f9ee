package espelho.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.config.PipelineSettings;
import espelho.model.WriteCounts;
import espelho.ops.status.PipelineStatus;
import espelho.pipeline.ResolvedPipeline;
import espelho.report.CommandOutcome;
import espelho.report.TextTable;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "status",
    description = "Says whether the job runs, and each table's phase, rows and lag.")
final class StatusCommand extends PipelineCommand {
  private static final int JSON_FORMAT = 1;

  @Option(names = "--json", description = "Print the result as JSON.")
  private boolean json;

  StatusCommand(CommandContext context) {
    super(context);
  }

  @Override
  CommandOutcome execute() throws Exception {
    return withPipeline(this::print);
  }

  private CommandOutcome print(ResolvedPipeline pipeline) throws IOException {
    PipelineStatus status = pipeline.status(Instant.now());
    PipelineSettings settings = pipeline.settings();
    (json ? List.of(json(settings, status)) : lines(settings, status)).forEach(console::info);
    return status.targetUnreachable() ? CommandOutcome.FAILED : CommandOutcome.DONE;
  }

  private static List<String> lines(PipelineSettings pipeline, PipelineStatus status) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "Pipeline %s (group_id_suffix \"%s\"): %s"
            .formatted(pipeline.name(), pipeline.suffix(), status.state().label()));
    Optional<Instant> last = status.lastCommit().map(time -> time.truncatedTo(ChronoUnit.SECONDS));
    lines.add("Last commit: " + last.map(Instant::toString).orElse("none"));
    lines.add("Lag: " + format(status.lag()));
    if (pipeline.streamed().isPresent()) {
      lines.add("Until retention overtakes it: " + format(status.headroom()));
    }
    TextTable grid = new TextTable(2, "TABLE", "PHASE", "LOADED", "UPSERTED", "DELETED", "LAG");
    for (PipelineStatus.Row table : status.tables()) {
      WriteCounts rows = table.rows();
      String lag = format(table.lag());
      grid.row(table.source(), table.phase(), rows.loaded(), rows.upserted(), rows.deleted(), lag);
    }
    lines.add("");
    lines.addAll(grid.lines());
    status.notes().forEach(note -> lines.add("\n" + note));
    return lines;
  }

  private static String json(PipelineSettings pipeline, PipelineStatus status) {
    ObjectNode root =
        JsonNodeFactory.instance
            .objectNode()
            .put("format", JSON_FORMAT)
            .put("pipeline", pipeline.name())
            .put("group_id_suffix", pipeline.suffix())
            .put("state", status.state().label())
            .put("last_commit", status.lastCommit().map(Instant::toString).orElse(null))
            .put("lag_seconds", seconds(status.lag()))
            .put("retention_headroom_seconds", seconds(status.headroom()))
            .put("open_dead_letters", status.openDeadLetters())
            .put("quarantined_rows", status.quarantinedRows().orElse(null));
    ArrayNode tables = root.putArray("tables");
    for (PipelineStatus.Row table : status.tables()) {
      ObjectNode node =
          tables
              .addObject()
              .put("source", table.source().toString())
              .put("target", table.target().toString())
              .put("read", pipeline.mapping(table.source()).isQueried() ? "query" : "cdc")
              .put("phase", table.phase())
              .put("loaded", table.rows().loaded())
              .put("upserted", table.rows().upserted())
              .put("deleted", table.rows().deleted())
              .put("lag_seconds", seconds(table.lag()))
              .put("quarantined_rows", table.quarantinedRows().orElse(null));
      table
          .uncapturedColumns()
          .ifPresentOrElse(
              names -> names.forEach(node.putArray("uncaptured_columns")::add),
              () -> node.putNull("uncaptured_columns"));
    }
    status.notes().forEach(root.putArray("notes")::add);
    return root.toPrettyString();
  }

  private static @Nullable BigDecimal seconds(Optional<Duration> length) {
    return length.map(known -> BigDecimal.valueOf(known.toMillis(), 3)).orElse(null);
  }

  private static String format(Optional<Duration> known) {
    if (known.isEmpty()) {
      return "unknown";
    }
    Duration length = known.get();
    if (length.toDays() > 0) {
      return length.toDays() + " d " + length.toHoursPart() + " h";
    } else if (length.toHours() > 0) {
      return length.toHours() + " h " + length.toMinutesPart() + " min";
    }
    return length.toMinutes() > 0
        ? length.toMinutes() + " min " + length.toSecondsPart() + " s"
        : String.format(Locale.ROOT, "%.1f s", length.toMillis() / 1000.0);
  }
}
