package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClearKeySearchTest {
  private final SoakLog log =
      new SoakLog(new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8));

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void findsAKeyThatIsAddedToAFileWhichItHasRead(String encoding, @TempDir Path folder)
      throws IOException {
    Object key = AccountTable.HASHED.key(1, new Random(1));
    Path file = Files.createDirectory(folder.resolve("chk-1")).resolve("_metadata");
    ClearKeySearch search = new ClearKeySearch(List.of(folder, folder.resolve("absent")), log);

    Files.writeString(file, AccountTable.HASHED.targetKey(key));
    search.run();
    search.run();
    assertThat(log.problems()).isEmpty();
    assertThat(search.filesRead()).isOne();

    Files.writeString(file, key.toString(), Charset.forName(encoding), StandardOpenOption.APPEND);
    search.run();
    assertThat(log.problems()).singleElement().asString().contains("in the clear", "_metadata");
  }
}
