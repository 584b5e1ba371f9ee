package espelho.query.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.config.CalendarInterval;
import espelho.config.StrftimeFormat;
import espelho.config.WindowSettings;
import espelho.model.TableName;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimeWindowTest {
  private static final TableName TABLE = new TableName("public", "evt");
  private static final ZoneId NEW_YORK = ZoneId.of("America/New_York");

  private static List<TimeWindow> cut(String start, String end, CalendarInterval cadence) {
    ZonedDateTime from = WindowSettings.parseTime(start, NEW_YORK).orElseThrow();
    ZonedDateTime to = WindowSettings.parseTime(end, NEW_YORK).orElseThrow();
    return TimeWindow.split(
        TABLE,
        new WindowSettings(false, "at", from, to, cadence, StrftimeFormat.standard(cadence), false),
        from,
        from,
        to);
  }

  @Test
  void monthsDoNotDriftAndTheLastIsCutShort() {
    assertThat(cut("2026-01-31", "2026-04-15", new CalendarInterval(1, ChronoUnit.MONTHS)))
        .extracting(window -> window.label() + " " + window.end().toLocalDate())
        .containsExactly("2026-01 2026-02-28", "2026-02 2026-03-31", "2026-03 2026-04-15");
  }

  @Test
  void daysFollowTheClocksAndARepeatedHourHasItsOwnLabel() {
    assertThat(cut("2026-11-01", "2026-11-02", new CalendarInterval(1, ChronoUnit.DAYS)))
        .hasSize(1);
    assertThat(cut("2026-11-01", "2026-11-01 02:00", new CalendarInterval(1, ChronoUnit.HOURS)))
        .extracting(TimeWindow::label)
        .containsExactly("2026-11-01T00:00-0400", "2026-11-01T01:00-0400", "2026-11-01T01:00-0500");
  }

  @Test
  void tooManyWindowsAreRefused() {
    assertThatThrownBy(
            () -> cut("1000-01-01", "9000-01-01", new CalendarInterval(1, ChronoUnit.DAYS)))
        .hasMessageContaining("more than 100,000 windows");
  }

  @Test
  void labelsAreThoseOfStrftime() {
    assertThat(
            new StrftimeFormat(
                    "%Y %y %m %d %e %j %H %I %p %M %S %F %T %R %b %B %a %A %G %V %U %W %u %w %z %s %% $1")
                .format(ZonedDateTime.parse("2027-01-03T15:04:05-03:00")))
        .isEqualTo(
            "2027 27 01 03  3 003 15 03 PM 04 05 2027-01-03 15:04:05 15:04 Jan January Sun Sunday 2026 53 01 00 7 0 -0300 1798999445 % $1");
  }

  @ParameterizedTest
  @CsvSource({
    "15, MINUTES, 2026-08-20T13:45",
    "6, HOURS, 2026-08-20T12:00",
    "1, WEEKS, 2026-08-17T00:00",
    "3, MONTHS, 2026-07-01T00:00"
  })
  void periodsBeginAtRoundTimes(int amount, ChronoUnit unit, LocalDateTime start) {
    assertThat(
            new CalendarInterval(amount, unit)
                .floor(LocalDateTime.parse("2026-08-20T13:59").atZone(NEW_YORK)))
        .isEqualTo(start.atZone(NEW_YORK));
  }
}
