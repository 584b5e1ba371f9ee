package espelho.connector.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HexFormat;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HierarchyIdTest {

  /** Values as SQL Server stores them. */
  @ParameterizedTest
  @CsvSource({
    "'', /",
    "48, /0/",
    "58, /1/",
    "68, /2/",
    "78, /3/",
    "84, /4/",
    "5AC0, /1/1/",
    "5B40, /1/2/",
    "6AD6, /2/1/1/",
    "62C0, /1.1/",
    "E02540, /98/",
    "59FB0540, /1/-2.18/"
  })
  void publishedValuesDecodeToTheirPaths(String hex, String path) {
    assertThat(HierarchyId.path(HexFormat.of().parseHex(hex))).isEqualTo(path);
  }

  @ParameterizedTest
  @ValueSource(strings = {"01", "FF", "60"})
  void bytesThatAreNoPathAreRefused(String hex) {
    assertThatThrownBy(() -> HierarchyId.path(HexFormat.of().parseHex(hex)))
        .isInstanceOf(IllegalArgumentException.class);
  }
}
