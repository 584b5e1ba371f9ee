package espelho.connector.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DateTimeOffsetTextTest {
  @Test
  void readsEveryScaleAndOffset() {
    SplittableRandom random = new SplittableRandom(121);
    long firstDay = LocalDate.of(1, 1, 1).toEpochDay();
    long lastDay = LocalDate.of(9999, 12, 31).toEpochDay();
    for (int scale = 0; scale <= 7; scale++) {
      String fraction = scale == 0 ? "" : "." + "S".repeat(scale);
      DateTimeFormatter style =
          DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss" + fraction + " xxx");
      long unit = Math.round(Math.pow(10, 9 - scale));
      for (int n = 0; n < 500; n++) {
        OffsetDateTime value =
            OffsetDateTime.of(
                LocalDate.ofEpochDay(random.nextLong(firstDay, lastDay + 1)),
                LocalTime.ofNanoOfDay(random.nextLong(86_400_000_000_000L / unit) * unit),
                ZoneOffset.ofTotalSeconds(60 * random.nextInt(-14 * 60, 14 * 60 + 1)));

        assertThat(DateTimeOffsetText.parse(style.format(value)).toString())
            .isEqualTo(value.toString());
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "2011-02-03 04:05:06",
        "2011-02-03 04:05:06.1234567",
        "2011-02-03 04:05:06. +00:00",
        "2011-02-03 04:05:06,5 +00:00",
        "2011-02-03 04:05:06.1234567890 +00:00",
        "2011-02-30 04:05:06 +00:00",
        "2011/02/03 04:05:06 +00:00",
        "2011-02-03 04:05:0x +00:00",
        "2011-02-03 04:05:06 *00:00",
        "2011-02-03 04:05:06 +00.00",
        "2011-02-03 04:05:06 +00:60"
      })
  void refusesAnyOtherText(String text) {
    assertThatThrownBy(() -> DateTimeOffsetText.parse(text)).isInstanceOf(DateTimeException.class);
  }
}
