package espelho.model;

import java.util.Collection;

/** Checks at start-up that the PostgreSQL column of each masked field can hold its mask. */
public record MaskTypeCheck(TableBinding binding, CheckFindings findings) {

  /** Checks the columns of those source fields that are masked. */
  public void check(Collection<String> fields) {
    for (String field : fields) {
      if (binding.rules().excludes(field)) {
        continue;
      }
      for (TargetColumn column : binding.rules().candidates(field, binding.columns())) {
        binding
            .shaping()
            .maskOf(field, column, binding.rules(), binding.columns())
            .ifPresent(mask -> check(column, mask));
      }
    }
  }

  private void check(TargetColumn column, Mask mask) {
    String subject =
        "Column %s of %s is masked with %s".formatted(column.name(), binding.target(), mask);
    if (column.generated()) {
      findings.problem(
          subject + ", but is generated, so PostgreSQL would fill it without the mask.",
          "Make it an ordinary text column, or mask the columns that it is computed from instead.");
    } else if (!Mask.isText(column.type())) {
      findings.problem(
          "%s, which writes text, but its type is %s.".formatted(subject, column.type().declared()),
          "Change its type to text.");
    } else if (mask.hasFixedLength() && !mask.fits(column.type(), 0)) {
      findings.problem(
          "%s, which writes %s characters, but its type is %s."
              .formatted(subject, mask.maskedLength(0), column.type().declared()),
          "Widen it, or change its type to text.");
    } else if (!mask.equals(Mask.HASH) && binding.key().contains(column)) {
      findings.problem(
          subject + ", which would give different rows the same primary_key.",
          "Use hash, the only mask for a key.");
    }
  }
}
