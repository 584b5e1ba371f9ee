package espelho.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.ops.verify.RowDifference;
import espelho.ops.verify.TableReport;
import espelho.ops.verify.TableReport.Verdict;
import espelho.ops.verify.VerifyResult;
import espelho.report.Plural;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Formats the result of {@code verify} as text or JSON. It contains keys, so it goes to standard
 * output and never to a log.
 */
record VerifyReport(VerifyResult result) {
  private static final int JSON_FORMAT = 1;
  private static final Pattern PLAIN = Pattern.compile("[\\p{L}\\p{N}_.:+-]+");

  List<String> lines(boolean repairing) {
    TextTable grid =
        new TextTable(2, "TABLE", "RESULT", "SOURCE ROWS", "TARGET ROWS", "DIFFERENCES");
    result
        .tables()
        .forEach(
            table ->
                grid.row(
                    table.source(),
                    table.verdict().label(),
                    table.sourceRows(),
                    table.targetRows(),
                    table.differences()));
    List<String> lines = new ArrayList<>(grid.lines());
    for (TableReport table : result.tables()) {
      List<String> details = details(table);
      if (!details.isEmpty()) {
        lines.add("\n" + table.source() + " -> " + table.target());
        details.forEach(line -> lines.add("  " + line));
      }
    }
    lines.add("\n" + summary(repairing));
    return lines;
  }

  private static List<String> details(TableReport table) {
    List<String> lines = new ArrayList<>();
    for (RowDifference difference : table.listed()) {
      String key =
          difference.key().entrySet().stream()
              .map(part -> part.getKey() + "=" + quoted(part.getValue()))
              .collect(Collectors.joining(", "));
      lines.add(
          "%-10s %s%s"
              .formatted(
                  difference.kind().label(),
                  key,
                  difference.columns().isEmpty()
                      ? ""
                      : "  in " + String.join(", ", difference.columns())));
    }
    if (table.differences() > table.listed().size()) {
      lines.add("and " + Plural.count(table.differences() - table.listed().size(), "more row"));
    }
    if (table.repaired() > 0) {
      lines.add("Repaired " + Plural.count(table.repaired(), "row") + ".");
    }
    if (table.superseded() > 0) {
      lines.add(
          "Left "
              + Plural.count(table.superseded(), "row")
              + " to a newer change, which the job writes.");
    }
    if (table.pending() > 0) {
      lines.add(
          "Cannot be sure of "
              + Plural.count(table.pending(), "row")
              + " with changes that the job has not applied. Let it catch up, and verify again.");
    }
    if (table.outsideWindow() > 0) {
      lines.add(
          "Not counted: "
              + Plural.count(table.outsideWindow(), "source row")
              + " outside the execution window, which the target lacks or holds otherwise.");
    }
    lines.addAll(table.notes());
    return lines;
  }

  private String summary(boolean repairing) {
    long left = result.sum(table -> table.differences() - table.repaired() - table.superseded());
    return switch (result.verdict()) {
      case DIFFERENT ->
          "Different: "
              + Plural.count(left, "row")
              + " in "
              + tablesThatAre(Verdict.DIFFERENT)
              + (repairing ? " could not be repaired." : ". verify --repair mends them.");
      case UNSURE -> "Not sure of " + tablesThatAre(Verdict.UNSURE) + ". The others are equal.";
      case REPAIRED ->
          "Repaired %s in %s. The rest is equal."
              .formatted(
                  Plural.count(result.sum(TableReport::repaired), "row"),
                  tablesThatAre(Verdict.REPAIRED));
      case EQUAL ->
          "Equal: "
              + Plural.count(result.sum(table -> table.sourceRows() - table.outsideWindow()), "row")
              + " in "
              + tablesThatAre(Verdict.EQUAL)
              + ".";
      case SKIPPED -> "No table has anything to compare.";
    };
  }

  String json() {
    ObjectNode root =
        JsonNodeFactory.instance
            .objectNode()
            .put("format", JSON_FORMAT)
            .put("result", result.verdict().label());
    ArrayNode all = root.putArray("tables");
    for (TableReport table : result.tables()) {
      ObjectNode node =
          all.addObject()
              .put("source", table.source().toString())
              .put("target", table.target().toString())
              .put("result", table.verdict().label())
              .put("source_rows", table.sourceRows())
              .put("target_rows", table.targetRows());
      Stream.of(RowDifference.Kind.values())
          .forEach(kind -> node.put(kind.label(), table.found(kind)));
      node.put("repaired", table.repaired())
          .put("overtaken", table.superseded())
          .put("pending", table.pending())
          .put("outside_window", table.outsideWindow());
      ArrayNode listed = node.putArray("differences");
      for (RowDifference difference : table.listed()) {
        ObjectNode one = listed.addObject().put("kind", difference.kind().label());
        difference.key().forEach(one.putObject("key")::put);
        difference.columns().forEach(one.putArray("columns")::add);
      }
      table.notes().forEach(node.putArray("notes")::add);
    }
    return root.toPrettyString();
  }

  private String tablesThatAre(Verdict verdict) {
    return Plural.count(
        result.tables().stream().filter(table -> table.verdict() == verdict).count(), "table");
  }

  /** Quotes a key so that blanks are visible, and escapes control characters. */
  private static String quoted(String value) {
    return PLAIN.matcher(value).matches()
        ? value
        : "'"
            + Pattern.compile("\\p{Cc}")
                .matcher(value.replace("'", "''"))
                .replaceAll(found -> "\\\\x%02x".formatted((int) found.group().charAt(0)))
            + "'";
  }
}
