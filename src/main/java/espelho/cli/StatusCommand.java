package espelho.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.job.StateDirLocator;
import espelho.ops.status.PipelineStatus;
import espelho.state.directory.StateDirectory;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "status",
    description = "Says whether the job runs, and each table's phase, rows and lag.")
final class StatusCommand implements Callable<Integer> {
  private static final int JSON_FORMAT = 1;

  private final CommandContext context;

  @Mixin private ToolOptions options = new ToolOptions();

  @Option(names = "--json", description = "Print the result as JSON.")
  private boolean json;

  StatusCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() throws IOException {
    PipelineSettings pipeline = options.read(context).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    StateDirectory state = StateDirLocator.of(pipeline);
    PipelineStatus status = PipelineStatus.of(pipeline, state, state.location(), Instant.now());
    (json ? List.of(json(pipeline, status)) : lines(pipeline, status))
        .forEach(context.console()::say);
    return status.state() == PipelineStatus.State.UNKNOWN && !pipeline.publishes()
        ? ExitStatus.FAILED
        : ExitStatus.DONE;
  }

  private static List<String> lines(PipelineSettings pipeline, PipelineStatus status) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "Pipeline "
            + pipeline.name()
            + " (group_id_suffix \""
            + pipeline.suffix()
            + "\"): "
            + status.state().label());
    lines.add(
        "Last commit: "
            + status
                .lastCommit()
                .map(time -> time.truncatedTo(ChronoUnit.SECONDS).toString())
                .orElse("none"));
    lines.add("Lag: " + spoken(status.lag()));
    if (!(pipeline.source() instanceof QuerySourceSettings)) {
      lines.add("Until retention overtakes it: " + spoken(status.headroom()));
    }
    TextTable grid = new TextTable(2, "TABLE", "PHASE", "LOADED", "UPSERTED", "DELETED", "LAG");
    status
        .tables()
        .forEach(
            table ->
                grid.row(
                    table.source(),
                    table.phase(),
                    table.rows().loaded(),
                    table.rows().upserted(),
                    table.rows().deleted(),
                    spoken(table.lag())));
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
            .put("open_dead_letters", status.openDeadLetters());
    ArrayNode tables = root.putArray("tables");
    for (PipelineStatus.Row table : status.tables()) {
      tables
          .addObject()
          .put("source", table.source().toString())
          .put("target", table.target().toString())
          .put("phase", table.phase())
          .put("loaded", table.rows().loaded())
          .put("upserted", table.rows().upserted())
          .put("deleted", table.rows().deleted())
          .put("lag_seconds", seconds(table.lag()));
    }
    status.notes().forEach(root.putArray("notes")::add);
    return root.toPrettyString();
  }

  private static @Nullable BigDecimal seconds(Optional<Duration> length) {
    return length.map(known -> BigDecimal.valueOf(known.toMillis(), 3)).orElse(null);
  }

  private static String spoken(Optional<Duration> known) {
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
