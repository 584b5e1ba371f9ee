package espelho.lab;

import java.util.List;

/** Runs external programs that tests need: from the PATH, or else installed in the user's cache. */
public final class ExternalPrograms {
  private ExternalPrograms() {}

  public static CommandResult kustomize(String... arguments) {
    return CommandResult.of(command("kustomize", fromCondaForge("kustomize"), arguments));
  }

  /** As with pgbouncer, the started process is the server itself. */
  static ProcessBuilder seaweedFs(String... arguments) {
    return command("weed", fromCondaForge("seaweedfs"), arguments);
  }

  public static CommandResult promtool(String... arguments) {
    return CommandResult.of(command("promtool", fromDebian("prometheus"), arguments));
  }

  public static ProcessBuilder prometheus(String... arguments) {
    return command("prometheus", fromDebian("prometheus"), arguments);
  }

  /** The shell execs pgbouncer, so the started process is pgbouncer itself. */
  public static ProcessBuilder pgbouncer(String... arguments) {
    return command("pgbouncer", fromDebian("pgbouncer libc-ares2 libevent-2.1-7"), arguments);
  }

  private static String fromCondaForge(String name) {
    return "micromamba create -y -q -p \"$PWD/env\" -c conda-forge " + name + " && mv env/bin .";
  }

  /** Only unpacked, because installing these packages would start a server. */
  private static String fromDebian(String packages) {
    return ("{ apt-get download %1$s || { apt-get update -q && apt-get download %1$s; }; }"
            + " && for deb in *.deb; do dpkg-deb -x $deb . && rm $deb; done")
        .formatted(packages);
  }

  private static ProcessBuilder command(String name, String install, String... arguments) {
    String script =
        """
        home=${XDG_CACHE_HOME:-$HOME/.cache}/espelho/%1$s
        PATH=$PATH:/usr/sbin:$home/bin:$home/usr/bin:$home/usr/sbin
        export LD_LIBRARY_PATH=$home/usr/lib/$(uname -m)-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        if ! command -v %1$s >/dev/null; then
          log=$(mkdir -p "$home" && cd "$home" && { %2$s; } 2>&1) ||
            { echo "$log"; echo "%1$s was not found. Install it on the PATH."; exit 2; }
        fi
        """
            .formatted(name, install);
    InstallLock.withLock(() -> CommandResult.of(new ProcessBuilder("sh", "-c", script))).orThrow();
    ProcessBuilder command =
        new ProcessBuilder("sh", "-c", script + "exec " + name + " \"$@\"", "sh");
    command.command().addAll(List.of(arguments));
    return command.directory(ProjectPaths.ROOT.toFile());
  }
}
