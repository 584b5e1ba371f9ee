package espelho.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Lays out rows of text in columns. */
public final class TextTable {
  private final List<List<String>> rows = new ArrayList<>();
  private final int textColumns;

  /** The columns after the first {@code textColumns} hold figures, and are right-aligned. */
  public TextTable(int textColumns, String... headings) {
    this.textColumns = textColumns;
    row((Object[]) headings);
  }

  public void row(Object... cells) {
    rows.add(Stream.of(cells).map(TextTable::format).toList());
  }

  private static String format(Object cell) {
    return cell instanceof Number number
        ? String.format(Locale.ROOT, "%,d", number.longValue())
        : cell.toString();
  }

  public List<String> lines() {
    StringBuilder layout = new StringBuilder();
    for (int i = 0; i < rows.get(0).size(); i++) {
      int column = i;
      int width = rows.stream().mapToInt(row -> row.get(column).length()).max().orElseThrow();
      layout.append(column < textColumns ? "%-" : "%").append(width).append("s  ");
    }
    return rows.stream()
        .map(row -> layout.toString().formatted(row.toArray()).stripTrailing())
        .toList();
  }
}
