package espelho.source.kafka.decode;

import static java.util.stream.Collectors.joining;

import espelho.encode.json.JsonSlice;
import espelho.model.ColumnType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Converts Debezium's spatial structs to the text of PostGIS's and PostgreSQL's own shapes. */
final class DebeziumShapes {
  // The geometry types of well-known binary (WKB).
  private static final int LINE_STRING = 2;
  private static final int POLYGON = 3;

  /** The flag with which PostGIS's extended WKB says that an SRID follows the type. */
  private static final int HAS_SRID = 0x2000_0000;

  private record Vertex(double x, double y) {
    String text() {
      return "(" + x + "," + y + ")";
    }
  }

  private DebeziumShapes() {}

  /** Null for a column that takes the struct as JSON. */
  static @Nullable String text(JsonSlice shape, ColumnType column) {

    return switch (column.name()) {
      case "geometry", "geography" ->
          HexFormat.of().formatHex(withSrid(wkb(shape), shape.get("srid")));
      case "bytea" -> Base64.getEncoder().encodeToString(wkb(shape));
      case "point" -> point(shape);
      case "circle" -> "<" + point(shape.get("center")) + "," + number(shape, "radius") + ">";
      case "line" ->
          "{" + number(shape, "a") + "," + number(shape, "b") + "," + number(shape, "c") + "}";
      case "box", "lseg", "path", "polygon" -> outline(shape, column.name());
      default -> null;
    };
  }

  private static String point(JsonSlice point) {
    return new Vertex(number(point, "x"), number(point, "y")).text();
  }

  private static double number(JsonSlice struct, String field) {
    return Double.parseDouble(struct.get(field).text());
  }

  private static byte[] wkb(JsonSlice shape) {
    return DebeziumLogicalTypes.bytes(shape.get("wkb"));
  }

  /**
   * Moves the SRID into the WKB, since {@code geography} rejects an {@code SRID=} prefix before it.
   * The PostgreSQL connector's WKB already has it, and the MySQL connector's does not.
   */
  private static byte[] withSrid(byte[] wkb, JsonSlice srid) {
    ByteBuffer in = reader(wkb, 1);
    int type = in.getInt();
    if (!srid.isInteger() || (type & HAS_SRID) != 0) {
      return wkb;
    }
    return ByteBuffer.allocate(wkb.length + Integer.BYTES)
        .order(in.order())
        .put(wkb[0])
        .putInt(type | HAS_SRID)
        .putInt(Integer.parseInt(srid.text()))
        .put(in)
        .array();
  }

  /** A buffer just past the byte order mark, with at least this many integers left. */
  private static ByteBuffer reader(byte[] wkb, int integers) {
    require(wkb.length > Integer.BYTES * integers);
    ByteBuffer in = ByteBuffer.wrap(wkb);
    return in.order(in.get() == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
  }

  /** These are sent as a line string or a polygon, with the source's type in an extension. */
  private static String outline(JsonSlice shape, String type) {
    JsonSlice extensions = shape.get("extensions");
    require(extensions.get("type").text().equals(type));
    List<Vertex> vertices = vertices(wkb(shape), type.matches("box|polygon"));
    if (type.equals("box")) {
      require(vertices.size() == 5);
      return vertices.get(0).text() + "," + vertices.get(2).text();
    }
    if (type.equals("polygon") && vertices.size() > 1) {
      // A WKB ring ends by repeating its first vertex.
      vertices.remove(vertices.size() - 1);
    }
    String list = vertices.stream().map(Vertex::text).collect(joining(","));
    boolean closed = type.equals("polygon") || extensions.get("closed").text().equals("true");
    return closed ? "(" + list + ")" : "[" + list + "]";
  }

  /** Reads a line string, or a polygon without holes. */
  private static List<Vertex> vertices(byte[] wkb, boolean isPolygon) {
    ByteBuffer in = reader(wkb, isPolygon ? 3 : 2);
    require(isPolygon ? in.getInt() == POLYGON && in.getInt() == 1 : in.getInt() == LINE_STRING);
    long count = in.getInt();
    require(count * 2 * Double.BYTES == in.remaining());
    List<Vertex> vertices = new ArrayList<>();
    while (in.hasRemaining()) {
      vertices.add(new Vertex(in.getDouble(), in.getDouble()));
    }
    return vertices;
  }

  private static void require(boolean valid) {
    if (!valid) {
      throw new IllegalArgumentException();
    }
  }
}
