package espelho.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IdentifierNamesTest {

  @ParameterizedTest
  @CsvSource({
    "AlbumId,album_id",
    "AlbumID,album_id",
    "HTTPStatus,http_status",
    "PEDIDO_ID,pedido_id",
    "Order Details,order_details",
    "Line2Total,line2_total",
    "DataÚltima,data_última"
  })
  void snakeCaseSplitsAtWordBoundaries(String written, String expected) {
    assertThat(IdentifierNames.snakeCase(written)).isEqualTo(expected);
  }

  @Test
  void anExactSpellingWinsAndQuotesAllowNoOther() {
    List<String> names = List.of("Conta", "conta", "Item");

    assertThat(IdentifierNames.matching("Conta", names, name -> name)).containsExactly("Conta");
    assertThat(IdentifierNames.matching("CONTA", names, name -> name))
        .containsExactly("Conta", "conta");
    assertThat(IdentifierNames.matching("item", names, name -> name)).containsExactly("Item");
    assertThat(IdentifierNames.matching("\"item\"", names, name -> name)).isEmpty();
  }

  @Test
  void anAccentSavedAsItsOwnCharacterStillMatches() {
    assertThat(IdentifierNames.matching("prec\u0327o", List.of("preço"), name -> name))
        .containsExactly("preço");
  }

  @ParameterizedTest
  @CsvSource({"63,a,0", "62,a,1", "62,é,0", "61,é,1", "60,😀,0", "59,😀,1"})
  void aLongNameMatchesItsCutAtACharacterBoundary(int start, String last, int kept) {
    String name = "n".repeat(start) + last + "rest";
    String cut = "n".repeat(start) + last.repeat(kept);
    List<String> names = List.of(cut, "n".repeat(start - 1));
    for (String written : List.of(name, name.toUpperCase(Locale.ROOT), '"' + name + '"')) {
      assertThat(IdentifierNames.matchingInPostgres(written, names, it -> it)).containsExactly(cut);
      assertThat(IdentifierNames.matching(written, names, it -> it)).isEmpty();
    }
  }
}
