package espelho.cli;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

/** If {@code main} exited here, it would end the tests' JVM. */
class MainTest {

  @Test
  void anotherProgramsJvmGetsTheRefusalAsAnException() {
    assertThatThrownBy(() -> Main.main(new String[] {"check", "absent.yaml"}))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("absent.yaml");
    assertThatThrownBy(() -> Main.main(new String[0])).hasMessageContaining("Missing required");
  }
}
