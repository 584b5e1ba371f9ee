package espelho.query.source;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.ExtractionSettings;
import espelho.model.SourceTypeCategory;
import java.math.BigDecimal;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WatermarkTest {

  @ParameterizedTest
  @CsvSource({
    "ROWVERSION, 0x7FFFFFFFFFFFFFFF, 0x8000000000000000",
    "INTEGER, 9, 10",
    "DECIMAL, -0.10, 12345678901234567890.000000000000000001",
    "DATE, 0001-01-01, 1969-12-31",
    "TIMESTAMP, 1969-12-31T23:59:59.9999998, 1969-12-31T23:59:59.9999999",
    "INSTANT, 0001-01-01T00:00:00Z, 9999-12-31T23:59:59.9999999Z"
  })
  void storedTextReadsBackTheSameAndInOrder(SourceTypeCategory kind, String lower, String higher) {
    Watermark low = new Watermark(List.of(Watermark.Part.parse(kind, lower)));
    Watermark high = new Watermark(List.of(Watermark.Part.parse(kind, higher)));

    assertThat(low.texts()).containsExactly(lower);
    assertThat(high.texts()).containsExactly(higher);
    assertThat(low.isSurelyBefore(high)).isTrue();
    assertThat(high.isSurelyBefore(low)).isFalse();
    assertThat(high.toString()).doesNotContain(higher);
  }

  @Test
  void anOverlapReachesBackToTheStartOfADayAndFreesTheOtherColumns() {
    Watermark mark =
        new Watermark(
            List.of(
                Watermark.Part.parse(SourceTypeCategory.DATE, "2026-01-02"),
                Watermark.Part.parse(SourceTypeCategory.INTEGER, "7")));

    assertThat(mark.minus(new ExtractionSettings.Overlap(BigDecimal.ONE, true)).texts())
        .containsExactly("2026-01-01");
  }
}
