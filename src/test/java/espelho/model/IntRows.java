package espelho.model;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Makes and reads changes to a table {@code (id int primary key, a int, b int default 7)}. */
public final class IntRows {

  public static final TableName TABLE = new TableName("dbo", "item");

  private static final List<String> COLUMNS = List.of("id", "a", "b");

  private IntRows() {}

  public static Change change(Op op, int id, Map<String, Integer> others, SourcePosition position) {
    return change(TABLE, op, id, others, position);
  }

  public static Change change(
      TableName table, Op op, int id, Map<String, Integer> others, SourcePosition position) {
    List<RowShape.Field> fields = new ArrayList<>();
    ByteBuffer tuple =
        ByteBuffer.allocate(2 + 8 * (others.size() + 1)).putShort((short) (others.size() + 1));
    for (String column : COLUMNS) {
      Integer value = column.equals("id") ? Integer.valueOf(id) : others.get(column);
      if (value != null) {
        fields.add(new RowShape.Field(COLUMNS.indexOf(column) + 1, column, WireType.INT4));
        tuple.putInt(4).putInt(value);
      }
    }
    RowKey key = new RowKey(ByteBuffer.allocate(4).putInt(id).array());
    return new Change(table, op, key, new RowShape(fields), tuple.array(), position, 0, 0, 0);
  }

  public static List<Map<String, Integer>> rows(Batch batch) {
    ByteBuffer tuples = ByteBuffer.wrap(batch.tuples());
    return IntStream.range(0, batch.rows()).mapToObj(row -> read(batch.shape(), tuples)).toList();
  }

  public static Map<String, Integer> row(Change change) {
    return read(change.shape(), ByteBuffer.wrap(change.tuple()));
  }

  private static Map<String, Integer> read(RowShape shape, ByteBuffer tuples) {
    Map<String, Integer> row = new TreeMap<>();
    tuples.getShort();
    for (RowShape.Field field : shape.fields()) {
      tuples.getInt();
      row.put(field.name(), tuples.getInt());
    }
    return row;
  }
}
