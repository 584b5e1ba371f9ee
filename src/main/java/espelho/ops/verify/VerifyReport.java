package espelho.ops.verify;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.connector.postgres.session.SqlNames;
import espelho.ops.verify.TableComparisonReport.Verdict;
import espelho.report.CommandOutcome;
import espelho.report.PluralFormat;
import espelho.report.TextTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The result of {@code verify}. Its text and JSON contain keys, so they must never be logged. */
public record VerifyReport(List<TableComparisonReport> tables) {
  private static final int JSON_FORMAT = 1;
  private static final Pattern PLAIN = Pattern.compile("[\\p{L}\\p{N}_.:+-]+");

  /** The worst of the tables' verdicts. */
  private Verdict verdict() {
    return tables.stream()
        .map(TableComparisonReport::verdict)
        .max(Enum::compareTo)
        .orElse(Verdict.SKIPPED);
  }

  public CommandOutcome outcome() {
    return switch (verdict()) {
      case DIFFERENT -> CommandOutcome.DIFFERENT;
      case UNSURE -> CommandOutcome.FAILED;
      default -> CommandOutcome.DONE;
    };
  }

  /** How many source rows the target lacks, or has otherwise, outside an execution window. */
  public long outsideWindow() {
    return sum(table -> table.outsideWindow);
  }

  public List<String> lines(boolean repairing) {
    TextTable grid =
        new TextTable(2, "TABLE", "RESULT", "SOURCE ROWS", "TARGET ROWS", "DIFFERENCES");
    for (TableComparisonReport table : tables) {
      String verdict = table.verdict().label();
      grid.row(table.source(), verdict, table.sourceRows, table.targetRows, table.differences());
    }
    List<String> lines = new ArrayList<>(grid.lines());
    for (TableComparisonReport table : tables) {
      List<String> details = details(table);
      if (!details.isEmpty()) {
        lines.add("\n" + table.source() + " -> " + table.target());
        details.forEach(line -> lines.add("  " + line));
      }
    }
    lines.add("\n" + summary(repairing));
    return lines;
  }

  private static List<String> details(TableComparisonReport table) {
    List<String> lines = new ArrayList<>();
    for (RowDifference difference : table.listed) {
      String key = SqlNames.join(difference.key().entrySet(), ", ", VerifyReport::keyPart);
      String columns =
          difference.columns().isEmpty() ? "" : "  in " + String.join(", ", difference.columns());
      String reason = difference.quarantineReason();
      String quarantined = reason == null ? "" : "  quarantined: " + reason.replaceAll("\\s+", " ");
      lines.add("%-10s %s%s%s".formatted(difference.kind().label(), key, columns, quarantined));
    }
    if (!table.table.key().isEmpty()) {
      addCount(lines, "and %s", table.differences() - table.listed.size(), "more row");
    }
    addCount(lines, "Quarantine explains %s.", table.quarantined, "row");
    addCount(lines, "Repaired %s.", table.repaired, "row");
    addCount(lines, "Left %s to a newer change, which the job writes.", table.superseded, "row");
    addCount(
        lines,
        "Cannot be sure of %s with changes that the job has not applied. Let it catch up, and verify again.",
        table.pending - table.pendingQuarantined,
        "row");
    addCount(
        lines,
        "Cannot be sure of %s in quarantine, which the next run reads again.",
        table.pendingQuarantined,
        "row");
    addCount(
        lines,
        "Not counted: %s outside the execution window, which the target lacks or holds otherwise.",
        table.outsideWindow,
        "source row");
    lines.addAll(table.notes);
    return lines;
  }

  private static void addCount(List<String> lines, String format, long count, String noun) {
    if (count > 0) {
      lines.add(format.formatted(PluralFormat.count(count, noun)));
    }
  }

  private String summary(boolean repairing) {
    Verdict worst = verdict();
    String where =
        PluralFormat.count(
            tables.stream().filter(table -> table.verdict() == worst).count(), "table");
    String left = rows(table -> table.differences() - table.repaired - table.superseded);
    String advice = repairing ? " could not be repaired." : ". " + differenceAdvice();
    return switch (worst) {
      case DIFFERENT -> "Different: " + left + " in " + where + advice;
      case UNSURE -> "Not sure of " + where + ". The others are equal.";
      case REPAIRED ->
          "Repaired " + rows(table -> table.repaired) + " in " + where + ". The rest is equal.";
      case EQUAL ->
          "Equal: " + rows(table -> table.sourceRows - table.outsideWindow) + " in " + where + ".";
      case SKIPPED -> "No table has anything to compare.";
    };
  }

  private String differenceAdvice() {
    return sum(table -> table.quarantined) == 0
        ? "verify --repair mends them."
        : "Quarantine explains "
            + rows(table -> table.quarantined)
            + ", which only a run can publish.";
  }

  String json() {
    ObjectNode root = JsonNodeFactory.instance.objectNode();
    root.put("format", JSON_FORMAT).put("result", verdict().label());
    ArrayNode all = root.putArray("tables");
    for (TableComparisonReport table : tables) {
      ObjectNode node =
          all.addObject()
              .put("source", table.source().toString())
              .put("target", table.target().toString())
              .put("result", table.verdict().label())
              .put("source_rows", table.sourceRows)
              .put("target_rows", table.targetRows);
      Stream.of(RowDifference.Kind.values())
          .forEach(kind -> node.put(kind.label(), table.found.getOrDefault(kind, 0L)));
      node.put("repaired", table.repaired)
          .put("overtaken", table.superseded)
          .put("pending", table.pending)
          .put("outside_window", table.outsideWindow)
          .put("quarantined", table.quarantined)
          .put("pending_quarantined", table.pendingQuarantined);
      ArrayNode listed = node.putArray("differences");
      for (RowDifference difference : table.listed) {
        ObjectNode one = listed.addObject().put("kind", difference.kind().label());
        difference.key().forEach(one.putObject("key")::put);
        difference.columns().forEach(one.putArray("columns")::add);
        if (difference.quarantineReason() != null) {
          one.put("quarantine_reason", difference.quarantineReason());
        }
      }
      table.notes.forEach(node.putArray("notes")::add);
    }
    return root.toPrettyString();
  }

  private long sum(ToLongFunction<TableComparisonReport> figure) {
    return tables.stream().mapToLong(figure).sum();
  }

  private String rows(ToLongFunction<TableComparisonReport> figure) {
    return PluralFormat.count(sum(figure), "row");
  }

  /** Formats {@code column=value}, quoted so that blanks and control characters are visible. */
  private static String keyPart(Map.Entry<String, String> part) {
    String escaped =
        Pattern.compile("\\p{Cc}")
            .matcher(part.getValue().replace("'", "''"))
            .replaceAll(found -> "\\\\x%02x".formatted((int) found.group().charAt(0)));
    return part.getKey() + "=" + (PLAIN.matcher(escaped).matches() ? escaped : "'" + escaped + "'");
  }
}
