package espelho.encode.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.encode.TableEncoder;
import espelho.encode.TestColumns;
import espelho.model.Change;
import espelho.model.EspelhoException;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class JsonRowReaderTest {
  private static final String MESSAGE =
      "{\"id\":-10,\"a\":\"São Paulo, a text of several words\", \"b\" : 0.50,\"c\":null,\"d\":true,\"e\":false}";
  private static final String TYPOS = "\"\\{}[],:-+.019eEntfIN \t\n\0\37\177éa";

  private final TableEncoder encoder =
      TestColumns.encoder("id int4 key", "a text", "b text", "c text", "d text", "e bool");

  @Test
  void whatTheScannerAcceptsIsEncodedAsJacksonEncodesIt() {
    Random random = new Random(11);
    int accepted = 0;
    for (int n = 0; n < 30_000; n++) {
      String json = mistyped(random);
      // A byte order mark sends the same message to Jackson.
      assertThat(outcome(json)).as(json).isEqualTo(outcome("\ufeff" + json));
      accepted += scannerAccepts(json) ? 1 : 0;
    }
    assertThat(accepted).isBetween(3000, 27_000);
    assertThat(scannerAccepts("\ufeff" + MESSAGE)).isFalse();
  }

  @Test
  void noBeginningOfAMessageIsAcceptedOrAffectsTheNext() {
    String whole = outcome(MESSAGE);
    for (int length = 0; length < MESSAGE.length(); length++) {
      assertThat(scannerAccepts(MESSAGE.substring(0, length))).isFalse();
      assertThat(outcome(MESSAGE.substring(0, length))).contains("cannot be written");
      assertThat(outcome(MESSAGE)).isEqualTo(whole);
    }
  }

  @Test
  void messagesOfEverySizeAndEndingAreReadAlike() {
    List<String> endings = List.of("", "\n", "\r", " \r\n");
    for (int length = 0; length < 4100; length++) {
      String json =
          MESSAGE.replace("São", "x".repeat(length)) + endings.get(length % endings.size());
      assertThat(outcome(json))
          .isEqualTo(outcome("\ufeff" + json))
          .doesNotContain("cannot be written");
    }
  }

  private static boolean scannerAccepts(String json) {
    return new FlatObjectScanner().read(json.getBytes(UTF_8), (index, name, value) -> {});
  }

  private static String mistyped(Random random) {
    StringBuilder json = new StringBuilder(MESSAGE);
    for (int left = 1 + random.nextInt(2); left > 0; left--) {
      int at = random.nextInt(json.length() + 1);
      String typo = random.nextInt(4) == 0 ? "" : "" + TYPOS.charAt(random.nextInt(TYPOS.length()));
      json.replace(at, at + random.nextInt(2), typo);
    }
    return json.toString();
  }

  private String outcome(String json) {
    try {
      Change change = TestColumns.encode(encoder, json);
      return change.shape() + HexFormat.of().formatHex(change.tuple()) + change.droppedFields();
    } catch (EspelhoException refusal) {
      return refusal.getMessage();
    }
  }
}
