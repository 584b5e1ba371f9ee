package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.sqlserver.SqlServerStandIn;
import java.util.regex.Pattern;

/** How a command ended. Every assertion here also refuses a stack trace or a lab password. */
public record FinishedCommand(int status, String output) {
  private static final Pattern STACK_FRAME = Pattern.compile("(?m)^\\s+at [\\w.$/]+\\(");
  private static final Pattern TARGET_PASSWORD = Pattern.compile("pw[0-9a-f]{8}-[0-9a-f]{4}-");

  public FinishedCommand assertDone(String... saying) {
    return assertEnded(0, saying);
  }

  public FinishedCommand assertFailed(String... saying) {
    return assertEnded(1, saying);
  }

  public FinishedCommand assertRefused(String... saying) {
    return assertEnded(2, saying);
  }

  public FinishedCommand assertEnded(int expected, String... saying) {
    assertThat(status).as("the exit status, after:%n%s", output).isEqualTo(expected);
    assertThat(output)
        .doesNotContainPattern(STACK_FRAME)
        .doesNotContainPattern(TARGET_PASSWORD)
        .doesNotContain(SqlServerStandIn.PASSWORD);
    for (String text : saying) {
      assertThat(output).contains(text);
    }
    return this;
  }
}
