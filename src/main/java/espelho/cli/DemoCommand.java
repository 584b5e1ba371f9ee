package espelho.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Unmatched;

/** The demo's servers are not in the job jar, so {@code scripts/espelho} starts the demo itself. */
@Command(
    name = "demo",
    description = "Starts all it needs, replicates a small shop, and compares every row.")
final class DemoCommand implements Callable<Integer> {

  private final CommandContext context;

  @Unmatched
  @SuppressWarnings("UnusedVariable") // Accepts the demo's flags, so that they cause no error.
  private List<String> flags = new ArrayList<>();

  DemoCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    String reason =
        "The demo's servers are not in this jar. Run scripts/espelho demo in a checkout.";
    return context.console().refuse(reason).exitStatus;
  }
}
