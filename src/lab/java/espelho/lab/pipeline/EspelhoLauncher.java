package espelho.lab.pipeline;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Starts {@code scripts/espelho}, and so the built jar, as a user would. */
public final class EspelhoLauncher {

  /**
   * Ctrl-C reaches every process on a terminal; this one waits for its parent to decide. Its input
   * closes however the parent ends, and it is then told to stop.
   */
  private static final String TIED_TO_PARENT =
      "trap '' INT; exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec \"$@\" 3<&-";

  private EspelhoLauncher() {}

  /** The checkout: the one whose script started this JVM, or else the working directory. */
  public static Path root() {
    return Path.of(System.getProperty("espelho.root", "")).toAbsolutePath();
  }

  /**
   * A process that is the job's JVM itself, and does not outlive this one. Leave its input alone.
   * {@code ESPELHO_JAVA_OPTS} in its environment adds to the JVM's flags.
   */
  public static ProcessBuilder command(String... arguments) {
    List<String> words = new ArrayList<>(List.of("sh", "-c", TIED_TO_PARENT, "sh"));
    words.add(root().resolve("scripts/espelho").toString());
    words.addAll(List.of(arguments));
    return new ProcessBuilder(words);
  }
}
