package espelho.commit.resume;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.Marker;
import espelho.commit.store.TargetWalPosition;
import espelho.model.CheckFindings;
import java.util.Optional;

/**
 * Checks the suffix and the server against the marker. The client runs these checks before it
 * submits, and the committer again under the locks.
 */
public final class MarkerRules {

  /** The remedy that always works. */
  public static final String START_OVER =
      "change group_id_suffix, which empties the tables and loads them again";

  /** The remedy when the target may not be the server that was written to. */
  public static final String SERVER_REMEDY =
      "Point target at the database that has every commit. " + ClaimRules.RELOAD_OR_TRUST;

  private MarkerRules() {}

  static void checkSuffix(Marker marker, String suffix, CheckFindings findings) {
    if (marker.retiredSuffixes().contains(suffix)) {
      findings.problem(
          "group_id_suffix \"%s\" was used before, and the tables have been loaded under another since."
              .formatted(suffix),
          "Go back to \"%s\" to resume, or pick a suffix never used to start over."
              .formatted(requireNonNull(marker.replica()).suffix()));
    }
  }

  /** Returns the problem, if this is not the database that the commits went to. */
  public static Optional<String> otherDatabase(TargetWalPosition known, TargetWalPosition now) {
    return known.mayBeDatabase(now.systemId(), now.database())
        ? Optional.empty()
        : Optional.of(
            "The target is not the database that this pipeline's commits went to: that was %s, and this is %s."
                .formatted(describe(known), describe(now)));
  }

  /** Returns the problem, if the timeline and WAL position show that commits may be missing. */
  public static Optional<String> shorterHistory(TargetWalPosition known, TargetWalPosition now) {
    if (!now.hasHistory()) {
      return Optional.empty();
    }
    // A promoted standby continues its WAL from where replay stopped, so only that point counts.
    long shared =
        now.timeline() > known.timeline() && now.replayedTo() > 0
            ? now.replayedTo()
            : now.walPosition();
    return now.timeline() >= known.timeline() && shared >= known.walPosition()
        ? Optional.empty()
        : Optional.of(
            "The target may lack commits, as after a restore from a backup or a failover to a standby that was behind: its history"
                + " reached WAL position %s (timeline %s), and the last commit was at %s (timeline %s)."
                    .formatted(
                        wal(shared), now.timeline(), wal(known.walPosition()), known.timeline()));
  }

  private static String describe(TargetWalPosition server) {
    return "database "
        + server.database()
        + (server.isIdentified() ? " on system " + server.systemId() : "");
  }

  private static String wal(long position) {
    return String.format("%X/%X", position >>> 32, position & 0xffff_ffffL);
  }
}
