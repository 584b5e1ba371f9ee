package espelho.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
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
}
