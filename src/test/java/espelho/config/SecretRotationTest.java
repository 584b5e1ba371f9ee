package espelho.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** When a login is repeated. {@code PasswordRotationIT} has the servers. */
@Timeout(30)
class SecretRotationTest {
  private static final BooleanSupplier NEVER_WAITS =
      () -> {
        throw new AssertionError("It waited.");
      };

  private final List<String> tried = new ArrayList<>();
  private Path file;
  private SecretText password;
  private String onServer = "old";
  private Runnable duringLogin = () -> {};

  @BeforeEach
  void writeTheFile(@TempDir Path folder) {
    file = folder.resolve("password");
    write("old");
    password = new SecretText("${file:" + file + "}");
  }

  @Test
  void aLoginThatNeverWorkedIsRefusedAtOnce() {
    onServer = "new";

    assertRefused(SecretRotation.WAIT, NEVER_WAITS);
    assertThat(tried).containsExactly("old");
  }

  @Test
  void aFileThatChangedDuringTheLoginIsTriedEvenAtStartUp() throws SQLException {
    onServer = "new";
    duringLogin = () -> write("new");

    logIn(SecretRotation.WAIT, NEVER_WAITS);

    assertThat(tried).containsExactly("old", "new");
  }

  @Test
  void aPasswordThatIsNotInAFileIsNotWaitedFor() throws SQLException {
    password = new SecretText("old");
    logIn(SecretRotation.WAIT, NEVER_WAITS);
    onServer = "new";

    assertRefused(SecretRotation.WAIT, NEVER_WAITS);
  }

  @Test
  void aTaskWaitsForAFileThatWorkedInTheClientAndIsNowMissing() throws Exception {
    logIn(SecretRotation.WAIT, NEVER_WAITS);
    password = InstantiationUtil.clone(password);
    onServer = "new";
    Files.delete(file);

    logIn(SecretRotation.WAIT, whileWaiting(() -> write("new")));

    assertThat(tried).containsExactly("old", "new");
  }

  @Test
  void theServerMayChangeAfterTheFile() throws SQLException {
    logIn(SecretRotation.WAIT, NEVER_WAITS);
    write("new");

    logIn(SecretRotation.WAIT, whileWaiting(() -> onServer = "new"));

    assertThat(tried).containsExactly("old", "new", "new");
  }

  @Test
  void theWaitEndsAtItsLimitOrWhenCancelled() throws SQLException {
    logIn(SecretRotation.WAIT, NEVER_WAITS);
    onServer = "new";

    assertRefused(Duration.ofMillis(300), () -> false);
    assertRefused(SecretRotation.WAIT, () -> true);

    assertThat(tried).hasSizeLessThanOrEqualTo(4);
  }

  private void assertRefused(Duration wait, BooleanSupplier cancelled) {
    assertThatThrownBy(() -> logIn(wait, cancelled)).hasMessage("refused");
  }

  private void logIn(Duration wait, BooleanSupplier cancelled) throws SQLException {
    SecretRotation.Login<String> login =
        () -> {
          String sent = password.resolve();
          tried.add(sent);
          duringLogin.run();
          if (!sent.equals(onServer)) {
            throw new SQLException("refused");
          }
          return sent;
        };
    new SecretRotation("The server", new SecretText("user"), password, Map.of(), any -> true)
        .logIn(login, wait, cancelled);
  }

  private static BooleanSupplier whileWaiting(Runnable action) {
    return () -> {
      action.run();
      return false;
    };
  }

  private void write(String text) {
    try {
      Files.writeString(file, text);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }
}
