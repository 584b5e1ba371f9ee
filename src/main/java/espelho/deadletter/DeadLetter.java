package espelho.deadletter;

import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SourceEvent;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A record that the source or the target rejected. One that the source rejects travels through the
 * job as a {@link Change} of shape {@link #SHAPE}, so it is ordered, checkpointed and trimmed like
 * any other change.
 *
 * @param op null if the record is unreadable, or a history's event
 * @param key JSON, by target column; null if the record has no complete key, and then it is never
 *     replayed
 * @param payload the row as flat JSON, with its masks applied; or an unreadable record as received,
 *     or {@link #NO_CONTENT}
 * @param pendingColumns the columns outside the key that it sets, and that no later change has set
 * @param historyPosition its {@code _position} in a history table, or empty
 */
public record DeadLetter(
    @Nullable Op op,
    String reason,
    @Nullable String key,
    String payload,
    List<String> pendingColumns,
    Status status,
    String historyPosition,
    long sourceMillis) {

  /** The table of a message that names none. No mapped table has an empty name. */
  public static final TableName NO_TABLE = new TableName("", "");

  public static final RowShape SHAPE =
      new RowShape(List.of(new RowShape.Field(0, "", WireType.BYTEA)));

  /** The payload of a message that could not be masked. */
  public static final String NO_CONTENT = "{}";

  private static final int VERSION = 1;

  /** How far later changes to its row have superseded it. Stored state holds these names. */
  public enum Status {
    WHOLE,
    /** Only its pending columns may still be written. */
    PARTLY_OVERTAKEN,
    OVERTAKEN
  }

  public DeadLetter {
    pendingColumns = List.copyOf(pendingColumns);
  }

  /** Whether the event carries a dead letter in place of a row. */
  public static boolean isIn(SourceEvent event) {
    return event instanceof Change change && change.shape().equals(SHAPE);
  }

  /** A dead letter for a record that has no key. */
  public static DeadLetter unreadable(String reason, String payload) {
    return new DeadLetter(null, reason, null, payload, List.of(), Status.WHOLE, "", 0);
  }

  /** This dead letter after a later change to the same row, which set the given columns. */
  public DeadLetter afterChange(Op later, Collection<String> columns) {
    if (later == Op.READ) {
      // A load row may be older than the dead letter, so it supersedes nothing. After a delete,
      // though, it may be a new row, and the delete cannot be replayed safely.
      return op == Op.DELETE
          ? with(op, pendingColumns, Status.PARTLY_OVERTAKEN, historyPosition)
          : this;
    }
    List<String> rest =
        later == Op.DELETE || op == Op.DELETE
            ? List.of()
            : pendingColumns.stream().filter(column -> !columns.contains(column)).toList();
    return with(
        op, rest, rest.isEmpty() ? Status.OVERTAKEN : Status.PARTLY_OVERTAKEN, historyPosition);
  }

  /** With the operation and history position that the change buffer has determined. */
  public DeadLetter withOpAndPosition(Op finalOp, String position) {
    return with(op == null ? null : finalOp, pendingColumns, status, position);
  }

  private DeadLetter with(
      @Nullable Op newOp, List<String> newPending, Status newStatus, String newPosition) {
    return new DeadLetter(
        newOp, reason, key, payload, newPending, newStatus, newPosition, sourceMillis);
  }

  /** The key orders it among its row's changes; an empty key matches no row. */
  public Change asChange(TableName table, RowKey rowKey, SourcePosition position) {
    return new Change(
        table, op == null ? Op.READ : op, rowKey, SHAPE, tuple(), position, sourceMillis, 0, 0);
  }

  /** One tuple of {@link #SHAPE}. */
  public byte[] tuple() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeShort(1);
      out.writeInt(0);
      out.writeByte(VERSION);
      String opName = op == null ? "" : op.name();
      String keyJson = key == null ? "" : key;
      for (String text :
          List.of(opName, reason, keyJson, payload, status.name(), historyPosition)) {
        byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
        out.writeInt(utf8.length);
        out.write(utf8);
      }
      out.writeLong(sourceMillis);
      out.writeInt(pendingColumns.size());
      for (String column : pendingColumns) {
        out.writeUTF(column);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    byte[] tuple = bytes.toByteArray();
    ByteBuffer.wrap(tuple)
        .putInt(TupleLayout.HEADER_BYTES, tuple.length - TupleLayout.HEADER_BYTES - Integer.BYTES);
    return tuple;
  }

  /** Reads the tuple that begins at {@code start}. */
  public static DeadLetter read(byte[] tuples, int start) {
    int from = start + TupleLayout.HEADER_BYTES + Integer.BYTES;
    try (DataInputStream in =
        new DataInputStream(new ByteArrayInputStream(tuples, from, tuples.length - from))) {
      if (in.readByte() != VERSION) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "The job's state holds a dead letter from a later release of Espelho. Run that release.");
      }
      String opName = text(in);
      String reason = text(in);
      String key = text(in);
      String payload = text(in);
      Status status = Status.valueOf(text(in));
      String position = text(in);
      long millis = in.readLong();
      List<String> pending = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        pending.add(in.readUTF());
      }
      Op op = opName.isEmpty() ? null : Op.valueOf(opName);
      return new DeadLetter(
          op, reason, key.isEmpty() ? null : key, payload, pending, status, position, millis);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The error that stops a job with more than {@code max_dead_letters} open. */
  public EspelhoException overLimitError(int limit) {
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "There would be more than %d open dead letters (max_dead_letters), so the job has stopped; nothing is lost. Mend the cause and run dead-letters --replay, or raise max_dead_letters; then run again. The last refusal: %s"
            .formatted(limit, reason));
  }

  /** Keys and payloads are row values, which stay out of logs. */
  @Override
  public String toString() {
    return "Letter[" + status + ", " + reason + "]";
  }

  private static String text(DataInputStream in) throws IOException {
    return new String(in.readNBytes(in.readInt()), StandardCharsets.UTF_8);
  }
}
