package espelho.query.source;

import static java.util.Objects.requireNonNull;

import espelho.config.ExtractionSettings;
import espelho.connector.sqlserver.ValueReader;
import java.math.BigDecimal;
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

/** A place in the order of some columns, compared as a tuple. */
public record Watermark(List<Part> parts) {

  /** One column's value, as its {@linkplain ValueKind#rank rank}. */
  public record Part(ValueKind kind, Object rank) {
    public static Part of(ValueKind kind, Object value) {
      return new Part(kind, requireNonNull(kind.rank(value)));
    }

    public static Part parse(ValueKind kind, String text) {
      return of(kind, kind.parse(text));
    }

    public Object value() {
      return rank instanceof BigDecimal number ? kind.value(number) : rank;
    }

    /** With every digit, in a form that both kinds of server read. */
    public String text() {
      return ValueReader.text(value());
    }

    /** Marks are row values, which stay out of logs. */
    @Override
    public String toString() {
      return kind.name();
    }
  }

  /** The first value of a time column at or after a moment. Dates follow the moment's own zone. */
  public static Watermark at(ZonedDateTime moment, ValueKind kind, ZoneId sourceZone) {
    Object value =
        switch (kind) {
          case DATE -> moment.minusNanos(1).toLocalDate().plusDays(1);
          case TIMESTAMP -> moment.withZoneSameInstant(sourceZone).toLocalDateTime();
          default -> moment.toOffsetDateTime();
        };
    return new Watermark(List.of(Part.of(kind, value)));
  }

  /** Empty if any value has no rank. */
  static Optional<Watermark> read(QuerySource source, List<SourceField> fields, ResultSet row)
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

  /**
   * When the first column, which holds a time, says that this is; an hour that the clocks repeat is
   * the earlier one.
   */
  public ZonedDateTime moment(ZoneId sourceZone) {
    Object value = first().value();
    if (value instanceof LocalDate date) {
      return date.atStartOfDay(sourceZone);
    }
    return value instanceof LocalDateTime time
        ? time.atZone(sourceZone)
        : ((OffsetDateTime) value).atZoneSameInstant(sourceZone);
  }

  /** Where a run begins. An hour that the clocks repeat is read whole, since it fills twice. */
  public Watermark resumption(ExtractionSettings.@Nullable Overlap overlap, ZoneId sourceZone) {
    Watermark lower = less(overlap);
    return lower
        .startOfRepeat(sourceZone)
        .or(() -> startOfRepeat(sourceZone).filter(start -> start.isSurelyBefore(lower)))
        .orElse(lower);
  }

  private Optional<Watermark> startOfRepeat(ZoneId sourceZone) {
    return first().value() instanceof LocalDateTime time
        ? Optional.ofNullable(sourceZone.getRules().getTransition(time))
            .filter(ZoneOffsetTransition::isOverlap)
            .map(back -> new Watermark(List.of(Part.of(first().kind(), back.getDateTimeAfter()))))
        : Optional.empty();
  }

  /** An overlap moves the first column back, and frees the others. */
  public Watermark less(ExtractionSettings.@Nullable Overlap overlap) {
    return overlap != null && first().rank() instanceof BigDecimal rank
        ? new Watermark(List.of(new Part(first().kind(), rank.subtract(overlap.amount()))))
        : this;
  }

  /** False also where it would take the source's collation to tell. */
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
