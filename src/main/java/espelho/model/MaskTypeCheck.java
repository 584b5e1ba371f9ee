package espelho.model;

import java.util.Collection;
import java.util.Optional;

/** Checks at start-up that the PostgreSQL column of each masked field can hold its mask. */
public record MaskTypeCheck(TableBinding binding, CheckFindings findings) {
  private static final String WIDEN = "Widen it, or change its type to text.";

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

  /**
   * Refuses a column that is too short for a mask as long as the value, where the source declares
   * that length. Returns whether it did.
   */
  public boolean refusesLength(TargetColumn column, SourceColumn source) {
    int longest = source.declaredCharacters().orElse(0);
    Optional<Mask> unfit =
        binding
            .shaping()
            .maskOf(source.name())
            .filter(
                mask ->
                    Mask.fits(mask, column.type(), 0) && !Mask.fits(mask, column.type(), longest));
    unfit.ifPresent(
        mask ->
            findings.problem(
                "%s, which writes up to %s characters, but its type is %s."
                    .formatted(subject(column, mask), longest, column.type().declared()),
                WIDEN));
    return unfit.isPresent();
  }

  private String subject(TargetColumn column, Mask mask) {
    return "Column %s of %s is masked with %s".formatted(column.name(), binding.target(), mask);
  }

  private void check(TargetColumn column, Mask mask) {
    String subject = subject(column, mask);
    if (column.generated()) {
      findings.problem(
          subject + ", but is generated, so PostgreSQL would fill it without the mask.",
          "Make it an ordinary text column, or mask the columns that it is computed from instead.");
    } else if (!Mask.isText(column.type())) {
      findings.problem(
          "%s, which writes text, but its type is %s.".formatted(subject, column.type().declared()),
          "Change its type to text.");
    } else if (mask.hasFixedLength() && !Mask.fits(mask, column.type(), 0)) {
      findings.problem(
          "%s, which writes %s characters, but its type is %s."
              .formatted(subject, mask.maskedLength(0), column.type().declared()),
          WIDEN);
    } else if (!mask.equals(Mask.HASH) && binding.key().contains(column)) {
      findings.problem(
          subject + ", which would give different rows the same primary_key.",
          "Use hash, the only mask for a key.");
    }
  }
}
