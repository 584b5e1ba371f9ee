package espelho.connector.postgres.deadletter;

import espelho.connector.postgres.session.ResultArrays;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import espelho.model.WireType;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code dead_letters}.
 *
 * @param row the encoded row if PostgreSQL rejected it; null if the source did, which leaves only
 *     the payload
 */
record StoredDeadLetter(
    long id,
    TableName source,
    @Nullable String target,
    DeadLetter deadLetter,
    @Nullable Batch row) {
  static final String COLUMNS =
      "id, format, source_schema, source_table, target_table, op, row_key, reason, partly_overtaken, owed_columns, history_position, source_millis";

  static StoredDeadLetter read(ResultSet row) throws SQLException {
    if (row.getInt("format") > DeadLetterTable.FORMAT) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "Dead letter "
              + row.getLong("id")
              + " was stored by a later release of Espelho. Run that release.");
    }
    String code = row.getString("op");
    DeadLetter parsed =
        new DeadLetter(
            Stream.of(Op.values()).filter(op -> op.code().equals(code)).findFirst().orElse(null),
            row.getString("reason"),
            row.getString("row_key"),
            row.getString("payload"),
            ResultArrays.texts(row, "owed_columns"),
            row.getBoolean("partly_overtaken")
                ? DeadLetter.Status.PARTLY_OVERTAKEN
                : DeadLetter.Status.WHOLE,
            row.getString("history_position"),
            row.getLong("source_millis"));
    String kind = row.getString("row_kind");
    Batch sent =
        kind == null
            ? null
            : new Batch(
                source(row),
                Batch.Kind.valueOf(kind),
                shape(ResultArrays.texts(row, "row_fields")),
                row.getBytes("row_data"),
                List.of(SourcePosition.SNAPSHOT));
    return new StoredDeadLetter(
        row.getLong("id"), source(row), row.getString("target_table"), parsed, sent);
  }

  static TableName source(ResultSet row) throws SQLException {
    String name = row.getString("source_table");
    return name == null ? DeadLetter.NO_TABLE : new TableName(row.getString("source_schema"), name);
  }

  static String[] fields(RowShape shape) {
    return shape.fields().stream()
        .map(field -> field.ordinal() + " " + field.type().name() + " " + field.name())
        .toArray(String[]::new);
  }

  private static RowShape shape(List<String> fields) {
    return new RowShape(
        fields.stream()
            .map(field -> field.split(" ", 3))
            .map(
                parts ->
                    new RowShape.Field(
                        Integer.parseInt(parts[0]), parts[2], WireType.valueOf(parts[1])))
            .toList());
  }
}
