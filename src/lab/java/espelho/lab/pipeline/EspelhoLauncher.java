package espelho.lab.pipeline;

import espelho.lab.ProjectPaths;
import java.util.ArrayList;
import java.util.List;

/** Starts {@code scripts/espelho}, and so the built jar, as a user would. */
public final class EspelhoLauncher {

  /**
   * A wrapper that ignores Ctrl-C, which a terminal sends to every process, so that the parent
   * decides when the job stops. It sends SIGTERM when its input closes, which happens however the
   * parent ends.
   */
  private static final String TIED_TO_PARENT =
      "trap '' INT; exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec \"$@\" 3<&-";

  private EspelhoLauncher() {}

  /**
   * A command whose process is the job's JVM itself, and does not outlive this JVM. Closing its
   * standard input stops it. {@code ESPELHO_JAVA_OPTS} in its environment adds JVM flags.
   */
  public static ProcessBuilder command(String... arguments) {
    List<String> commandLine = new ArrayList<>(List.of("sh", "-c", TIED_TO_PARENT, "sh"));
    commandLine.add(ProjectPaths.ROOT.resolve("scripts/espelho").toString());
    commandLine.addAll(List.of(arguments));
    return new ProcessBuilder(commandLine);
  }
}
