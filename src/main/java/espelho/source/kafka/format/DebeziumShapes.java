package espelho.source.kafka.format;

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

  private record Vertex(double x, double y) {
    String text() {
      return "(" + x + "," + y + ")";
    }
  }

  private DebeziumShapes() {}

  /** Null for a column that takes the struct as JSON. */
  static @Nullable String text(JsonSlice shape, ColumnType column) {
    JsonSlice srid = shape.get("srid");
    return switch (column.name()) {
      case "geometry", "geography" ->
          (srid.isInteger() ? "SRID=" + srid.text() + ";" : "")
              + HexFormat.of().formatHex(wkb(shape));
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
    require(wkb.length >= 1 + Integer.BYTES * (isPolygon ? 3 : 2));
    ByteBuffer in = ByteBuffer.wrap(wkb);
    in.order(in.get() == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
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
