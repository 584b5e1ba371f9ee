package espelho.connector.postgres.session;

import espelho.model.Batch;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import org.postgresql.core.Oid;
import org.postgresql.util.PGBinaryObject;
import org.postgresql.util.PGobject;

/** One column of a batch, as an array parameter in PostgreSQL's binary format. */
public final class BinaryArrayParameter extends PGobject implements PGBinaryObject {
  private static final long serialVersionUID = 1L;

  /** Dimensions, flags, element type, length and lower bound. */
  private static final int HEADER_BYTES = 5 * Integer.BYTES;

  private record Element(String name, int oid, int arrayOid) {}

  private final int elementOid;
  private final byte[] tuples;

  /** Where this field starts in each tuple. The driver's copy is the only one made of a value. */
  private final int[] starts;

  private int length = HEADER_BYTES;

  private BinaryArrayParameter(WireType type, Batch batch) {
    elementOid = element(type).oid();
    tuples = batch.tuples();
    starts = new int[batch.rows()];
    setType("pg_catalog._" + typeName(type));
  }

  /** Returns one array per field. A tuple's field has the same layout as an array's element. */
  public static List<BinaryArrayParameter> transpose(Batch batch) {
    BinaryArrayParameter[] arrays =
        batch.shape().fields().stream()
            .map(field -> new BinaryArrayParameter(field.type(), batch))
            .toArray(BinaryArrayParameter[]::new);
    int at = 0;
    for (int row = 0; row < batch.rows(); row++) {
      at += TupleLayout.HEADER_BYTES;
      for (BinaryArrayParameter array : arrays) {
        int end = TupleLayout.fieldEnd(array.tuples, at);
        array.starts[row] = at;
        array.length += end - at;
        at = end;
      }
    }
    return List.of(arrays);
  }

  /** The built-in type in which values of this format are sent. */
  public static String typeName(WireType type) {
    return element(type).name();
  }

  public static int typeOid(WireType type) {
    return element(type).oid();
  }

  /** The types that the driver must be told to send in binary. */
  static String arrayOids() {
    return SqlNames.join(List.of(WireType.values()), ",", type -> "" + element(type).arrayOid());
  }

  @Override
  public int lengthInBytes() {
    return length;
  }

  @Override
  public void toBytes(byte[] destination, int offset) {
    ByteBuffer array = ByteBuffer.wrap(destination, offset, length);
    array.putInt(1).putInt(0).putInt(elementOid).putInt(starts.length).putInt(1);
    for (int start : starts) {
      array.put(tuples, start, TupleLayout.fieldEnd(tuples, start) - start);
    }
  }

  @Override
  public void setByteValue(byte[] value, int offset) {
    throw new UnsupportedOperationException("A parameter is never read back.");
  }

  @Override
  public boolean isNull() {
    return false;
  }

  /** Used only if the driver does not send the bytes. A null would silently write no rows. */
  @Override
  public String getValue() {
    return "(binary)";
  }

  private static Element element(WireType type) {
    return switch (type) {
      case BOOL -> new Element("bool", Oid.BOOL, Oid.BOOL_ARRAY);
      case INT2 -> new Element("int2", Oid.INT2, Oid.INT2_ARRAY);
      case INT4 -> new Element("int4", Oid.INT4, Oid.INT4_ARRAY);
      case INT8 -> new Element("int8", Oid.INT8, Oid.INT8_ARRAY);
      case FLOAT4 -> new Element("float4", Oid.FLOAT4, Oid.FLOAT4_ARRAY);
      case FLOAT8 -> new Element("float8", Oid.FLOAT8, Oid.FLOAT8_ARRAY);
      case NUMERIC -> new Element("numeric", Oid.NUMERIC, Oid.NUMERIC_ARRAY);
      case TEXT, LITERAL -> new Element("text", Oid.TEXT, Oid.TEXT_ARRAY);
      case BYTEA -> new Element("bytea", Oid.BYTEA, Oid.BYTEA_ARRAY);
      case UUID -> new Element("uuid", Oid.UUID, Oid.UUID_ARRAY);
      case DATE -> new Element("date", Oid.DATE, Oid.DATE_ARRAY);
      case TIME -> new Element("time", Oid.TIME, Oid.TIME_ARRAY);
      case TIMESTAMP -> new Element("timestamp", Oid.TIMESTAMP, Oid.TIMESTAMP_ARRAY);
      case TIMESTAMPTZ -> new Element("timestamptz", Oid.TIMESTAMPTZ, Oid.TIMESTAMPTZ_ARRAY);
      case JSON -> new Element("json", Oid.JSON, Oid.JSON_ARRAY);
      case JSONB -> new Element("jsonb", Oid.JSONB, Oid.JSONB_ARRAY);
    };
  }
}
