package espelho.query.plan;

import espelho.config.ExtractionSettings;
import espelho.config.SpellingSuggestion;
import espelho.config.WindowSettings;
import espelho.model.CheckFindings;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds the source columns named for the watermark and the window, and checks their types. */
record WatermarkColumns(
    ExtractionSettings settings, SourceTable source, MaskedColumns masked, CheckFindings findings) {

  List<SourceColumn> watermark() {
    String suitable =
        "a whole or decimal number, a date, a timestamp, text, a uuid or a rowversion";
    List<SourceColumn> fields = new ArrayList<>();
    for (String name : settings.watermark()) {
      find(name, "watermark_columns", SourceTypeCategory::canBeWatermark, suitable)
          .ifPresent(fields::add);
    }
    ExtractionSettings.Overlap overlap = settings.overlap();
    if (overlap != null && fields.size() == settings.watermark().size()) {
      checkOverlap(overlap, fields.get(0));
    }
    return fields;
  }

  @Nullable SourceColumn window() {
    WindowSettings windowing = settings.window();
    if (windowing == null) {
      return null;
    }
    SourceColumn field =
        find(windowing.column(), "a window", SourceTypeCategory::isTime, "a date or a timestamp")
            .orElse(null);
    if (field != null
        && field.kind() == SourceTypeCategory.DATE
        && !windowing.interval().isWholeDays()) {
      findings.problem(
          subject(field.name()) + " is a date, and its windows are not whole days.",
          "Give an interval in days, weeks or months.");
    }
    return field;
  }

  private void checkOverlap(ExtractionSettings.Overlap overlap, SourceColumn first) {
    boolean numeric =
        first.kind() == SourceTypeCategory.INTEGER || first.kind() == SourceTypeCategory.DECIMAL;
    if (overlap.isTime() ? !first.kind().isTime() : !numeric) {
      findings.problem(
          "%s has type %s, which its overlap does not suit."
              .formatted(subject(first.name()), first.type()),
          first.kind().isTime()
              ? "Give a length of time, such as 5 minutes."
              : numeric
                  ? "Give a number without a unit, such as 1000."
                  : first.kind() == SourceTypeCategory.ROWVERSION
                      ? "Remove it: a rowversion misses no late commit."
                      : "Remove it.");
    }
  }

  private Optional<SourceColumn> find(
      String name, String use, Predicate<SourceTypeCategory> suits, String suitable) {
    Optional<SourceColumn> field = source.column(name);
    if (field.isEmpty()) {
      findings.problem(
          subject(name) + ", named for " + use + ", does not exist at the source.",
          SpellingSuggestion.closeTo(name, source.columnNames())
              .map(near -> "Did you mean " + near + "?")
              .orElse("Use the source's name for it."));
    } else if (!suits.test(field.get().kind())) {
      findings.problem(
          "%s has type %s, which cannot be used for %s."
              .formatted(subject(name), field.get().type(), use),
          "Choose " + suitable + ".");
    } else if (masked.contains(field.get())) {
      findings.problem(
          subject(name)
              + " is masked, and cannot be used for "
              + use
              + ": the control tables would keep its clear values.",
          "Choose another column, or remove its mask.");
    }
    return field.filter(found -> suits.test(found.kind()));
  }

  private String subject(String name) {
    return "Column " + name + " of " + source.name();
  }
}
