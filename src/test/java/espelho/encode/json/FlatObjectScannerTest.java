package espelho.encode.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.encode.Columns;
import espelho.encode.TableEncoder;
import espelho.model.Change;
import espelho.model.EspelhoException;
import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.api.Test;

class FlatObjectScannerTest {
  private static final String MESSAGE =
      "{\"id\":-10,\"a\":\"São Paulo, a text of several words\", \"b\" : 0.50,\"c\":null,\"d\":true,\"e\":false}";
  private static final String TYPOS = "\"\\{}[],:-+.019eEntfIN \t\n\0\37\177éa";

  private final TableEncoder encoder =
      Columns.encoder("id int4 key", "a text", "b text", "c text", "d text", "e bool");

  @Test
  void whatItAcceptsIsEncodedAsTheFullParserEncodesIt() {
    Random random = new Random(11);
    FlatObjectScanner plain = new FlatObjectScanner();
    int accepted = 0;
    for (int n = 0; n < 30_000; n++) {
      String json = mistyped(random);
      if (plain.read(json.getBytes(UTF_8), (index, name, value) -> {})) {
        accepted++;
        // A byte order mark sends the same message to the full parser.
        assertThat(outcome(json)).as(json).isEqualTo(outcome("\ufeff" + json));
      }
    }
    assertThat(accepted).isBetween(3000, 27_000);
    assertThat(plain.read(("\ufeff" + MESSAGE).getBytes(UTF_8), (index, name, value) -> {}))
        .isFalse();
  }

  @Test
  void noBeginningOfAMessageIsAccepted() {
    for (int length = 0; length < MESSAGE.length(); length++) {
      assertThat(
              new FlatObjectScanner()
                  .read(MESSAGE.substring(0, length).getBytes(UTF_8), (index, name, value) -> {}))
          .isFalse();
    }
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
      Change change = Columns.encode(encoder, json);
      return change.shape() + HexFormat.of().formatHex(change.tuple()) + change.droppedFields();
    } catch (EspelhoException refusal) {
      return refusal.getMessage();
    }
  }
}
