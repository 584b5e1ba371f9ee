package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ObservedRowVersionsTest {
  private final ObservedRowVersions versions = new ObservedRowVersions();

  @Test
  void aRowMayStayOrGoForwardsButNotBack() {
    assertThat(versions.observe(at(5))).isEmpty();
    assertThat(versions.observe(at(5))).isEmpty();
    assertThat(versions.observe(at(7))).isEmpty();
    assertThat(versions.observe(at(6))).isPresent();
  }

  @Test
  void aDeletedRowMayReturnOnlyFromALaterTransaction() {
    versions.observe(at(5));
    versions.observe(List.of());

    assertThat(versions.observe(at(5))).isPresent();
    assertThat(versions.observe(at(6))).isEmpty();
  }

  private static List<AccountRow> at(long version) {
    return List.of(new AccountRow(AccountTable.NUMBERED, 1, 1, 0, version));
  }
}
