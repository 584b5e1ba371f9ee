package espelho.connector.sqlserver;

import espelho.model.SpatialValue;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a {@code geometry} or {@code geography} into well-known text with Z and M. It writes what
 * the driver's {@code asTextZM} does wherever that is right; the driver clips whole coordinates to
 * an {@code int}, and drops or fails on some members of collections.
 *
 * <p>In [MS-SSCLRT] a value is a tree of shapes, listed parents first. A leaf owns a run of
 * figures, a figure owns a run of points, and segments divide a compound figure into its curves.
 */
final class SpatialText {
  /** In the order of their codes, from 1. */
  private enum Kind {
    POINT,
    LINESTRING,
    POLYGON,
    MULTIPOINT,
    MULTILINESTRING,
    MULTIPOLYGON,
    GEOMETRYCOLLECTION,
    CIRCULARSTRING,
    COMPOUNDCURVE,
    CURVEPOLYGON,
    FULLGLOBE
  }

  private record Figure(int attribute, int firstPoint) {}

  private record Shape(int parent, int firstFigure, Kind kind) {}

  private static final List<Kind> KINDS = List.of(Kind.values());
  private static final int NONE = -1;

  private static final int HAS_Z = 0x01;
  private static final int HAS_M = 0x02;
  private static final int SINGLE_POINT = 0x08;
  private static final int SINGLE_LINE = 0x10;

  private static final int ARC_FIGURE = 2;
  private static final int COMPOUND_FIGURE = 3;

  private static final int ARC_SEGMENT = 0x01;
  private static final int FIRST_SEGMENT = 0x02;

  private final ByteBuffer in;
  private final boolean latitudeFirst;
  private final StringBuilder text = new StringBuilder();
  private final double[] pairs;
  private final double[] z;
  private final double[] m;
  private final Figure[] figures;
  private final Shape[] shapes;
  private int nextShape;
  private int pointsWritten;

  /** Leaves the buffer at the first segment. */
  private SpatialText(ByteBuffer in, boolean latitudeFirst) {
    this.in = in;
    this.latitudeFirst = latitudeFirst;
    int version = in.get();
    require(version == 1 || version == 2);
    int flags = in.get();
    int single = (flags & SINGLE_POINT) != 0 ? 1 : (flags & SINGLE_LINE) != 0 ? 2 : 0;
    int points = single > 0 ? single : count(16);
    pairs = doubles(2 * points);
    z = doubles((flags & HAS_Z) != 0 ? points : 0);
    m = doubles((flags & HAS_M) != 0 ? points : 0);
    if (single > 0) {
      figures = new Figure[] {new Figure(0, 0)};
      shapes = new Shape[] {new Shape(NONE, 0, single == 1 ? Kind.POINT : Kind.LINESTRING)};
      return;
    }
    figures = new Figure[count(5)];
    for (int i = 0; i < figures.length; i++) {
      figures[i] = new Figure(in.get(), in.getInt());
    }
    shapes = new Shape[count(9)];
    for (int i = 0; i < shapes.length; i++) {
      shapes[i] = new Shape(in.getInt(), in.getInt(), KINDS.get(in.get() - 1));
    }
    if (version == 2 && in.hasRemaining()) {
      require(count(1) == in.remaining());
    }
  }

  /** Null for the bytes that stand for a null instance. */
  static @Nullable SpatialValue of(byte[] value, boolean geography) {
    ByteBuffer in = ByteBuffer.wrap(value).order(ByteOrder.LITTLE_ENDIAN);
    try {
      int srid = in.getInt();
      return srid == NONE ? null : new SpatialValue(srid, new SpatialText(in, geography).write());
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw malformed();
    }
  }

  private String write() {
    shape(true);
    require(nextShape == shapes.length && 2 * pointsWritten == pairs.length && !in.hasRemaining());
    return text.toString();
  }

  private void shape(boolean named) {
    int index = nextShape++;
    Shape shape = shapes[index];
    text.append(named ? shape.kind().name() : "");
    if (hasMember(index)) {
      for (String separator = "("; hasMember(index); separator = ", ") {
        text.append(separator);
        shape(shape.kind() == Kind.GEOMETRYCOLLECTION);
      }
      text.append(')');
    } else if (shape.kind() != Kind.FULLGLOBE) {
      leaf(shape, named);
    }
  }

  private boolean hasMember(int parent) {
    return nextShape < shapes.length && shapes[nextShape].parent() == parent;
  }

  private void leaf(Shape shape, boolean named) {
    if (shape.firstFigure() == NONE) {
      text.append(named ? " EMPTY" : "EMPTY");
      return;
    }
    switch (shape.kind()) {
      case POLYGON, CURVEPOLYGON -> rings(shape);
      case COMPOUNDCURVE -> compound(shape.firstFigure());
      default -> figure(shape.firstFigure());
    }
  }

  private void rings(Shape polygon) {
    int next = nextShape;
    while (next < shapes.length && shapes[next].firstFigure() == NONE) {
      next++;
    }
    int end = next < shapes.length ? shapes[next].firstFigure() : figures.length;
    text.append('(');
    for (int i = polygon.firstFigure(); i < end; i++) {
      text.append(i > polygon.firstFigure() ? ", " : "");
      // The format's first version, which has no curves, gives these numbers other meanings.
      int attribute = polygon.kind() == Kind.CURVEPOLYGON ? figures[i].attribute() : NONE;
      if (attribute == COMPOUND_FIGURE) {
        text.append(Kind.COMPOUNDCURVE.name());
        compound(i);
      } else {
        text.append(attribute == ARC_FIGURE ? Kind.CIRCULARSTRING.name() : "");
        figure(i);
      }
    }
    text.append(')');
  }

  /** Each curve starts at the point where the one before it ends, which is stored once. */
  private void compound(int figure) {
    int at = figures[figure].firstPoint();
    int last = end(figure) - 1;
    pointsWritten += last + 1 - at;
    for (String separator = "("; at < last; separator = ", ") {
      int start = at;
      int segment = in.get();
      boolean arc = (segment & ARC_SEGMENT) != 0;
      require((segment & ~ARC_SEGMENT) == FIRST_SEGMENT);
      at += arc ? 2 : 1;
      while (at < last && in.get(in.position()) == (segment & ARC_SEGMENT)) {
        in.get();
        at += arc ? 2 : 1;
      }
      text.append(separator).append(arc ? Kind.CIRCULARSTRING.name() : "");
      points(start, at + 1);
    }
    require(at == last);
    text.append(')');
  }

  private void figure(int figure) {
    pointsWritten += end(figure) - figures[figure].firstPoint();
    points(figures[figure].firstPoint(), end(figure));
  }

  private int end(int figure) {
    return figure + 1 < figures.length ? figures[figure + 1].firstPoint() : pairs.length / 2;
  }

  private void points(int from, int to) {
    require(from < to);
    for (int i = from; i < to; i++) {
      number(i == from ? "(" : ", ", pairs[2 * i + (latitudeFirst ? 1 : 0)]);
      number(" ", pairs[2 * i + (latitudeFirst ? 0 : 1)]);
      boolean hasZ = z.length > 0 && !Double.isNaN(z[i]);
      if (hasZ) {
        number(" ", z[i]);
      }
      if (m.length > 0 && !Double.isNaN(m[i])) {
        number(hasZ ? " " : " NULL ", m[i]);
      }
    }
    text.append(')');
  }

  private void number(String before, double value) {
    text.append(before);
    if (value % 1 == 0 && Math.abs(value) < 0x1p63) {
      text.append((long) value);
    } else {
      text.append(value);
    }
  }

  private int count(int bytesEach) {
    int count = in.getInt();
    require(count >= 0 && count <= in.remaining() / bytesEach);
    return count;
  }

  private double[] doubles(int count) {
    double[] values = new double[count];
    for (int i = 0; i < count; i++) {
      values[i] = in.getDouble();
    }
    return values;
  }

  private static void require(boolean wellFormed) {
    if (!wellFormed) {
      throw malformed();
    }
  }

  private static IllegalArgumentException malformed() {
    return new IllegalArgumentException("Not a spatial value");
  }
}
