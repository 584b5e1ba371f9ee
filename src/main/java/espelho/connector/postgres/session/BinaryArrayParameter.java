package espelho.connector.postgres.session;

import espelho.model.Batch;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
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

  private final byte[] bytes;

  private BinaryArrayParameter(WireType type, byte[] bytes) {
    this.bytes = bytes;
    setType("pg_catalog._" + typeName(type));
  }

  /** Returns one array per field. A tuple's field has the same layout as an array's element. */
  public static List<BinaryArrayParameter> transpose(Batch batch) {
    byte[] tuples = batch.tuples();
    int[] sizes = new int[batch.shape().size()];
    for (int at = 0; at < tuples.length; ) {
      at += TupleLayout.HEADER_BYTES;
      for (int field = 0; field < sizes.length; field++) {
        int end = TupleLayout.fieldEnd(tuples, at);
        sizes[field] += end - at;
        at = end;
      }
    }
    List<BinaryArrayParameter> arrays = new ArrayList<>();
    ByteBuffer[] buffers = new ByteBuffer[sizes.length];
    for (int field = 0; field < sizes.length; field++) {
      WireType type = batch.shape().fields().get(field).type();
      byte[] bytes = new byte[HEADER_BYTES + sizes[field]];
      buffers[field] = ByteBuffer.wrap(bytes);
      buffers[field].putInt(1).putInt(0).putInt(element(type).oid()).putInt(batch.rows()).putInt(1);
      arrays.add(new BinaryArrayParameter(type, bytes));
    }
    for (int at = 0; at < tuples.length; ) {
      at += TupleLayout.HEADER_BYTES;
      for (ByteBuffer buffer : buffers) {
        int end = TupleLayout.fieldEnd(tuples, at);
        buffer.put(tuples, at, end - at);
        at = end;
      }
    }
    return arrays;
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
    return bytes.length;
  }

  @Override
  public void toBytes(byte[] destination, int offset) {
    System.arraycopy(bytes, 0, destination, offset, bytes.length);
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
