package espelho.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Lays out rows of text in columns. */
final class TextTable {
  private final List<List<String>> rows = new ArrayList<>();
  private final int textColumns;

  /** The columns after the first {@code textColumns} hold figures, and are right-aligned. */
  TextTable(int textColumns, String... headings) {
    this.textColumns = textColumns;
    row((Object[]) headings);
  }

  void row(Object... cells) {
    rows.add(
        Stream.of(cells)
            .map(
                cell ->
                    cell instanceof Number number
                        ? String.format(Locale.ROOT, "%,d", number.longValue())
                        : cell.toString())
            .toList());
  }

  List<String> lines() {
    String layout =
        IntStream.range(0, rows.get(0).size())
            .mapToObj(
                column ->
                    (column < textColumns ? "%-" : "%")
                        + rows.stream()
                            .mapToInt(row -> row.get(column).length())
                            .max()
                            .orElseThrow()
                        + "s")
            .collect(Collectors.joining("  "));
    return rows.stream().map(row -> layout.formatted(row.toArray()).stripTrailing()).toList();
  }
}
