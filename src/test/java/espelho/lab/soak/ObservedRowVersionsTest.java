package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ObservedRowVersionsTest {
  private final ObservedRowVersions versions = new ObservedRowVersions();

  @Test
  void aRowMayStayOrGoForwardsButNotBack() {
    assertThat(versions.follow(at(5))).isEmpty();
    assertThat(versions.follow(at(5))).isEmpty();
    assertThat(versions.follow(at(7))).isEmpty();
    assertThat(versions.follow(at(6))).isPresent();
  }

  @Test
  void aDeletedRowMayReturnOnlyFromALaterTransaction() {
    versions.follow(at(5));
    versions.follow(List.of());

    assertThat(versions.follow(at(5))).isPresent();
    assertThat(versions.follow(at(6))).isEmpty();
  }

  private static List<AccountRow> at(long version) {
    return List.of(new AccountRow(AccountTable.NUMBERED, 1, 1, 0, version));
  }
}
