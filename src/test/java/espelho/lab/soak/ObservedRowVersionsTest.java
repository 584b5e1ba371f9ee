package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ObservedRowVersionsTest {
  private final ObservedRowVersions history = new ObservedRowVersions();

  @Test
  void aRowMayStayOrGoForwardsButNotBack() {
    assertThat(history.follow(at(5))).isEmpty();
    assertThat(history.follow(at(5))).isEmpty();
    assertThat(history.follow(at(7))).isEmpty();
    assertThat(history.follow(at(6))).isPresent();
  }

  @Test
  void aDeletedRowMayReturnOnlyFromALaterTransaction() {
    history.follow(at(5));
    history.follow(List.of());

    assertThat(history.follow(at(5))).isPresent();
    assertThat(history.follow(at(6))).isEmpty();
  }

  private static List<AccountRow> at(long version) {
    return List.of(new AccountRow(AccountTable.NUMBERED, 1, 1, 0, version));
  }
}
