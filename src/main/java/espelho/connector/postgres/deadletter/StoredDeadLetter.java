package espelho.connector.postgres.deadletter;

import static java.util.Objects.requireNonNull;

import espelho.buffer.ModeColumnPrefix;
import espelho.connector.postgres.session.ResultArrays;
import espelho.deadletter.DeadLetter;
import espelho.encode.TableEncoder;
import espelho.encode.json.JsonSlice;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TableShaping;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Clock;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code dead_letters}.
 *
 * @param row the encoded row if PostgreSQL rejected it; null if the source did, which leaves only
 *     the payload
 * @param masksId the {@link #masksId(TableShaping)} that it was stored under
 */
record StoredDeadLetter(
    long id,
    TableName source,
    @Nullable String target,
    DeadLetter deadLetter,
    @Nullable Batch row,
    String masksId) {
  /**
   * A letter's masks are named in the bytes that follow the SHA-256 in its digest, so a table from
   * an earlier release needs no new column.
   */
  static final String MASKS_ID = "pg_catalog.encode(pg_catalog.substr(digest, 33), 'hex')";

  static final String COLUMNS =
      MASKS_ID
          + " as masks_id, id, format, source_schema, source_table, target_table, op, row_key, reason, partly_overtaken, owed_columns, history_position, source_millis";

  static StoredDeadLetter read(ResultSet row) throws SQLException {
    if (row.getInt("format") > DeadLetterTable.FORMAT) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "Dead letter %s was stored by a later release of Espelho. Run that release."
              .formatted(row.getLong("id")));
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
        row.getLong("id"),
        source(row),
        row.getString("target_table"),
        parsed,
        sent,
        row.getString("masks_id"));
  }

  /**
   * Tells a table's masks and key from any others, in hexadecimal. Empty without masks. It is
   * stored.
   */
  static String masksId(TableShaping shaping) {
    String text = shaping.describeMasks() + "\n" + shaping.keyFingerprint();
    return shaping.hasMasks()
        ? UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8)).toString().replace("-", "")
        : "";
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
    List<RowShape.Field> parsed = new ArrayList<>();
    for (String field : fields) {
      String[] parts = field.split(" ", 3);
      parsed.add(
          new RowShape.Field(Integer.parseInt(parts[0]), parts[2], WireType.valueOf(parts[1])));
    }
    return new RowShape(parsed);
  }

  /** The row to write, without superseded columns. Throws if it still cannot be encoded. */
  Batch toRow(TableBinding binding, ZoneId sourceTimeZone) {
    List<TargetColumn> sourceKey = sourceKeyIn(binding);
    TableBinding byFullKey = binding.withLongerKey(sourceKey);
    Batch whole = row != null ? row : encode(byFullKey, sourceTimeZone);
    // After a later change to the row, update only the pending columns, and do not reactivate it.
    return (deadLetter.status() == DeadLetter.Status.WHOLE ? whole : project(whole, byFullKey))
        .withSourceKey(sourceKey);
  }

  /** The columns that the source's own key adds to primary_key. The dead letter's key has them. */
  private List<TargetColumn> sourceKeyIn(TableBinding binding) {
    JsonSlice key =
        JsonSlice.objectOrMissing(
            requireNonNull(deadLetter.key()).getBytes(StandardCharsets.UTF_8));
    return binding.columns().stream()
        .filter(column -> !binding.key().contains(column) && key.get(column.name()).exists())
        .toList();
  }

  private Batch encode(TableBinding binding, ZoneId sourceTimeZone) {
    Op op = requireNonNull(deadLetter.op());
    boolean whole = deadLetter.status() == DeadLetter.Status.WHOLE;
    byte[] json = deadLetter.payload().getBytes(StandardCharsets.UTF_8);
    // The payload was masked when it was stored.
    TableBinding unmasked = (whole ? binding : onlyPending(binding)).withShaping(TableShaping.NONE);
    Change change =
        new TableEncoder(unmasked, sourceTimeZone)
            .encodeJson(op, json, SourcePosition.SNAPSHOT, deadLetter.sourceMillis());
    ModeColumnPrefix rows = new ModeColumnPrefix(binding.mode(), Clock.systemUTC());
    Change image =
        switch (binding.mode()) {
          case UPSERT -> change;
          case SOFT_DELETE ->
              op == Op.DELETE
                  ? rows.inactive(change, change.position(), change.sourceMillis())
                  : rows.active(change);
          case HISTORY -> rows.event(change, deadLetter.historyPosition());
        };
    Batch.Kind kind =
        switch (op) {
          case READ -> Batch.Kind.LOAD;
          case CREATE, UPDATE -> Batch.Kind.UPSERT;
          case DELETE -> Batch.Kind.DELETE;
        };
    kind = binding.mode() == TableMode.HISTORY ? Batch.Kind.APPEND : kind;
    return new Batch(
        binding.source(), kind, image.shape(), image.tuple(), List.of(image.position()));
  }

  /** Superseded values need not fit, so their columns pose as generated and are skipped. */
  private TableBinding onlyPending(TableBinding binding) {
    List<TargetColumn> columns = new ArrayList<>();
    for (TargetColumn c : binding.columns()) {
      boolean skip =
          c.generated()
              || !(binding.key().contains(c) || deadLetter.pendingColumns().contains(c.name()));
      columns.add(
          new TargetColumn(c.ordinal(), c.name(), c.type(), c.notNull(), c.hasDefault(), skip));
    }
    return new TableBinding(
        binding.source(), binding.target(), columns, binding.key(), binding.rules());
  }

  private Batch project(Batch row, TableBinding binding) {
    Set<String> wanted = new HashSet<>(deadLetter.pendingColumns());
    binding.key().forEach(column -> wanted.add(column.name()));
    List<RowShape.Field> fields = new ArrayList<>();
    ByteBuffer tuple = ByteBuffer.allocate(row.tuples().length).position(TupleLayout.HEADER_BYTES);
    int start = TupleLayout.HEADER_BYTES;
    for (RowShape.Field field : row.shape().fields()) {
      int end = TupleLayout.fieldEnd(row.tuples(), start);
      if (wanted.contains(field.name())) {
        fields.add(field);
        tuple.put(row.tuples(), start, end - start);
      }
      start = end;
    }
    tuple.putShort(0, (short) fields.size());
    byte[] bytes = Arrays.copyOf(tuple.array(), tuple.position());
    return new Batch(row.table(), Batch.Kind.UPSERT, new RowShape(fields), bytes, row.positions());
  }
}
