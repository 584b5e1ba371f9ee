package espelho.query.source;

import static java.util.Objects.requireNonNull;

import espelho.config.ExtractionSettings;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.ValueReader;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A tuple of column values that bounds a query's read, such as the highest read so far. */
public record Watermark(List<Part> parts) {
  private static final int MICRO_DIGITS = 6;

  /** One column's value, as its {@linkplain SourceTypeCategory#rank rank}. */
  public record Part(SourceTypeCategory kind, Object rank) {
    public static Part of(SourceTypeCategory kind, Object value) {
      return new Part(kind, requireNonNull(kind.rank(value)));
    }

    public static Part parse(SourceTypeCategory kind, String text) {
      return of(kind, kind.parse(text));
    }

    public Object value() {
      return rank instanceof BigDecimal number ? kind.value(number) : rank;
    }

    /** The value at full precision, in a format that both SQL Server and PostgreSQL parse. */
    public String text() {
      return ValueReader.text(value());
    }

    /** Watermarks are row values, which stay out of logs. */
    @Override
    public String toString() {
      return kind.name();
    }
  }

  /** The first value of a time column at or after {@code moment}. Dates use the latter's zone. */
  public static Watermark at(ZonedDateTime moment, SourceTypeCategory kind, ZoneId sourceZone) {
    Object value =
        switch (kind) {
          case DATE -> moment.minusNanos(1).toLocalDate().plusDays(1);
          case TIMESTAMP -> moment.withZoneSameInstant(sourceZone).toLocalDateTime();
          default -> moment.toOffsetDateTime();
        };
    return new Watermark(List.of(Part.of(kind, value)));
  }

  /** Reads a watermark from the current row; empty if any value has no rank. */
  static Optional<Watermark> read(QuerySource source, List<SourceColumn> fields, ResultSet row)
      throws SQLException {
    List<Part> parts = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      Object rank =
          fields.get(i).kind().rank(source.reader(fields.get(i), row, i + 1).read(row, i + 1));
      if (rank == null) {
        return Optional.empty();
      }
      parts.add(new Part(fields.get(i).kind(), rank));
    }
    return Optional.of(new Watermark(parts));
  }

  public Part first() {
    return parts.get(0);
  }

  /** The first column's time in a zone. An ambiguous local time resolves to the earlier one. */
  public ZonedDateTime toZonedDateTime(ZoneId sourceZone) {
    Object value = first().value();
    if (value instanceof LocalDate date) {
      return date.atStartOfDay(sourceZone);
    }
    return value instanceof LocalDateTime time
        ? time.atZone(sourceZone)
        : ((OffsetDateTime) value).atZoneSameInstant(sourceZone);
  }

  /**
   * The next run's lower bound: this watermark less the overlap. An hour repeated by a clock change
   * is read from its start, since rows are written into it twice.
   */
  public Watermark nextLowerBound(ExtractionSettings.@Nullable Overlap overlap, ZoneId sourceZone) {
    Watermark lower = minus(overlap);
    return lower
        .startOfRepeatedHour(sourceZone)
        .or(() -> startOfRepeatedHour(sourceZone).filter(start -> start.isSurelyBefore(lower)))
        .orElse(lower);
  }

  private Optional<Watermark> startOfRepeatedHour(ZoneId sourceZone) {
    return first().value() instanceof LocalDateTime time
        ? Optional.ofNullable(sourceZone.getRules().getTransition(time))
            .filter(ZoneOffsetTransition::isOverlap)
            .map(back -> new Watermark(List.of(Part.of(first().kind(), back.getDateTimeAfter()))))
        : Optional.empty();
  }

  /** Subtracts the overlap from the first column, and drops the other columns. */
  public Watermark minus(ExtractionSettings.@Nullable Overlap overlap) {
    return overlap != null && first().rank() instanceof BigDecimal rank
        ? new Watermark(List.of(new Part(first().kind(), rank.subtract(overlap.amount()))))
        : this;
  }

  /**
   * Moves a lower bound back to a whole microsecond, the unit in which PostgreSQL tells times
   * apart.
   */
  public Watermark floorToMicros(List<SourceColumn> fields) {
    List<Part> kept = new ArrayList<>();
    for (Part part : parts) {
      if (SqlServerTypes.losesPrecision(fields.get(kept.size()))
          && part.rank() instanceof BigDecimal seconds) {
        kept.add(new Part(part.kind(), seconds.setScale(MICRO_DIGITS, RoundingMode.FLOOR)));
        break;
      }
      kept.add(part);
    }
    return new Watermark(kept);
  }

  /** Whether this sorts first. False if that depends on the source's collation. */
  public boolean isSurelyBefore(Watermark other) {
    for (int i = 0; i < Math.min(parts.size(), other.parts.size()); i++) {
      Object mine = parts.get(i).rank();
      Object theirs = other.parts.get(i).rank();
      if (mine instanceof BigDecimal number && number.compareTo((BigDecimal) theirs) != 0) {
        return number.compareTo((BigDecimal) theirs) < 0;
      } else if (mine instanceof String && !mine.equals(theirs)) {
        return false;
      }
    }
    return false;
  }

  public String[] texts() {
    return parts.stream().map(Part::text).toArray(String[]::new);
  }
}
