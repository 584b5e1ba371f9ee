package espelho.commit.resume;

import espelho.commit.store.TableClaim;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks table claims for seals and other owners, for change streams and query sources alike. */
public final class ClaimRules {
  /** The remedy for a refusal that concerns individual tables. */
  public static final String RELOAD_OR_TRUST =
      "To load such a table again, change its load_suffix; to load all, change group_id_suffix."
          + " If you know that the target is whole, run once with --trust-target to accept it as it is.";

  private ClaimRules() {}

  /** Refuses a run on sealed tables, unless it is a new suffix of the pipeline that sealed them. */
  public static void checkSealForRun(
      Collection<TableClaim> claims, String pipeline, String suffix, CheckFindings findings) {
    checkSeal(
        claims.stream()
            .filter(claim -> !claim.pipeline().equals(pipeline) || claim.suffix().equals(suffix))
            .toList(),
        findings);
  }

  /** Refuses any write to sealed tables. */
  public static void checkSeal(Collection<TableClaim> claims, CheckFindings findings) {
    byOwner(claims.stream().filter(TableClaim::sealed))
        .forEach(
            (owner, tables) ->
                findings.problem(
                    "The cutover of %s has sealed %s: the rows there belong to the application now."
                        .formatted(owner, formatNames(tables)),
                    "To replicate again, run cutover --undo. To start a rehearsal over, give that pipeline a new group_id_suffix, which replaces those rows."));
  }

  /**
   * Reports the tables that another pipeline has loaded.
   *
   * @param ours whether a claim belongs to the calling pipeline
   * @param resumed the target tables that would keep their rows; the others are about to be loaded
   */
  public static void checkOwners(
      Collection<TableClaim> claims,
      Predicate<TableClaim> ours,
      Set<TableName> resumed,
      CheckFindings findings) {
    List<TableClaim> foreign = claims.stream().filter(ours.negate()).toList();
    byOwner(foreign.stream().filter(claim -> resumed.contains(claim.target())))
        .forEach(
            (owner, tables) ->
                findings.problem(
                    "Since this pipeline last ran, %s has loaded %s."
                        .formatted(owner, formatNames(tables)),
                    "Two sources cannot share a table. " + RELOAD_OR_TRUST));
    byOwner(foreign.stream().filter(claim -> !resumed.contains(claim.target())))
        .forEach(
            (owner, tables) ->
                findings.warning(
                    "This run takes %s over from %s.".formatted(formatNames(tables), owner),
                    "That pipeline cannot resume there afterwards."));
  }

  /** Refuses a start while another copy holds the tables. {@code writer} describes that copy. */
  public static void refuseSecondWriter(String writer, CheckFindings findings) {
    findings.problem(
        "Another copy is already running and writing to these tables (" + writer + ").",
        "Stop it first: only one copy may write.");
  }

  /** Formats the first few table names, and the number of the rest. */
  public static String formatNames(Collection<TableName> tables) {
    return CheckFindings.abbreviate(tables.stream().sorted().toList());
  }

  private static Map<String, Set<TableName>> byOwner(Stream<TableClaim> claims) {
    return claims.collect(
        Collectors.groupingBy(
            TableClaim::owner,
            TreeMap::new,
            Collectors.mapping(TableClaim::target, Collectors.toSet())));
  }
}
