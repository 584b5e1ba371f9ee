package espelho.query.job;

import espelho.encode.TableEncoder;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.SourceColumn;
import espelho.model.SourcePosition;
import espelho.query.source.AdaptiveFetchSize;
import espelho.query.source.QuerySource;
import java.io.ByteArrayOutputStream;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Encodes a result set's rows into blocks of about 1 MiB, which bounds memory use. */
final class StagingBlockEncoder {

  private static final int BLOCK_BYTES = 1 << 20;

  private final int index;
  private final StagingLayout layout;
  private final TableEncoder encoder;
  private final List<String> names;
  private final QuerySource.Reader[] readers;
  private final @Nullable Object[] values;
  private final ByteArrayOutputStream tuples = new ByteArrayOutputStream();
  private final AdaptiveFetchSize fetchSize = new AdaptiveFetchSize();

  StagingBlockEncoder(int index, TableRead read, ZoneId zone, QuerySource source, ResultSet result)
      throws SQLException {
    this.index = index;
    layout = read.layout();
    encoder = new TableEncoder(layout.binding(), zone);
    names =
        IntStream.range(0, layout.binding().columns().size())
            .mapToObj(StagingLayout::fieldName)
            .toList();
    readers = new QuerySource.Reader[layout.fields().size()];
    for (int i = 0; i < readers.length; i++) {
      readers[i] = source.reader(layout.fields().get(i), result, i + 1);
    }
    values = new Object[names.size()];
    System.arraycopy(read.stamps().toArray(), 0, values, readers.length, read.stamps().size());
  }

  /** Encodes from the current row on. Leaves the cursor on the last row taken, or past the end. */
  StagingBlock next(ResultSet result) throws SQLException {
    tuples.reset();
    long removedNuls = 0;
    do {
      for (int i = 0; i < readers.length; i++) {
        values[i] = value(result, i);
      }
      Change row = encoder.encodeValues(Op.READ, names, values, SourcePosition.SNAPSHOT, 0);
      tuples.writeBytes(row.tuple());
      removedNuls += row.removedNuls();
      fetchSize.adjust(result, row.tuple().length);
    } while (tuples.size() < BLOCK_BYTES && result.next());
    return new StagingBlock(index, tuples.toByteArray(), removedNuls, false, "");
  }

  private @Nullable Object value(ResultSet row, int i) throws SQLException {
    try {
      Object value = readers[i].read(row, i + 1);
      return i < layout.copied() ? value : layout.fields().get(i).kind().rank(value);
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      SourceColumn field = layout.fields().get(i);
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "A value in column %s (%s) of %s cannot be decoded. Add the column to exclude_columns."
              .formatted(field.name(), field.type(), layout.binding().source()));
    }
  }
}
