package espelho.connector.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.microsoft.sqlserver.jdbc.Geography;
import com.microsoft.sqlserver.jdbc.Geometry;
import espelho.model.SpatialValue;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The driver writes the bytes of these shapes, and the decoder must give back their text. */
class SpatialTextTest {
  private static final String RING = "(0 0, 9 0, 9 9, 0 0)";
  private static final String HOLE = "(1 1, 2 1, 2 2, 1 1)";
  private static final String ARCS = "CIRCULARSTRING(1 0, 0 1, -1 0, 0 -1, 1 0)";
  private static final String COMPOUND =
      "COMPOUNDCURVE(CIRCULARSTRING(1 0, 0 1, -1 0, -2 -1, -3 0), (-3 0, 5 5, 6 6), (6 6, 1 0))";

  /** Replicas that were loaded with the driver's text must still verify. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "POINT(5 10)",
        "POINT(0.1 -1.0E-5)",
        "POINT(1 2 3)",
        "POINT(1 2 NULL 4.5)",
        "POINT(1 2 30000000000 4)",
        "POINT EMPTY",
        "LINESTRING(1 2, 3 4)",
        "LINESTRING(1 2 3, 3 4, 5 6 NULL 7)",
        "LINESTRING EMPTY",
        "POLYGON(" + RING + ", " + HOLE + ")",
        "POLYGON EMPTY",
        "MULTIPOINT((1 2), EMPTY, (3 4))",
        "MULTIPOINT EMPTY",
        "MULTILINESTRING((1 2, 3 4), EMPTY, (5 6, 7 8, 9 9))",
        "MULTIPOLYGON((" + RING + ", " + HOLE + "), EMPTY, (" + RING + "), EMPTY)",
        "GEOMETRYCOLLECTION(POINT(1 2), LINESTRING(1 2, 3 4), POLYGON(" + RING + "))",
        "GEOMETRYCOLLECTION(GEOMETRYCOLLECTION(POINT(1 2)), MULTIPOINT((1 2), (3 4)))",
        "GEOMETRYCOLLECTION(POINT EMPTY)",
        "GEOMETRYCOLLECTION EMPTY",
        ARCS,
        "CIRCULARSTRING EMPTY",
        COMPOUND,
        "COMPOUNDCURVE EMPTY",
        "CURVEPOLYGON(" + COMPOUND + ", " + ARCS + ", " + HOLE + ", " + COMPOUND + ")",
        "CURVEPOLYGON EMPTY"
      })
  void anOrdinaryShapeHasTheDriversText(String shape) throws SQLException {
    byte[] flat = Geometry.STGeomFromText(shape, 0).serialize();
    byte[] round = Geography.STGeomFromText(shape, 4326).serialize();
    assertThat(SpatialText.of(flat, false).text())
        .isEqualTo(shape)
        .isEqualTo(Geometry.deserialize(flat).asTextZM());
    assertThat(SpatialText.of(round, true).text())
        .isEqualTo(shape)
        .isEqualTo(Geography.deserialize(round).asTextZM());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "POINT(3000000000 -3000000000)",
        "POINT(1.0E300 2 1.0E19 -1.0E19)",
        "LINESTRING(9007199254740992 0, 0 2147483648)",
        "MULTIPOINT(EMPTY, EMPTY)",
        "GEOMETRYCOLLECTION(POINT EMPTY, LINESTRING EMPTY)",
        "GEOMETRYCOLLECTION(POLYGON(" + RING + ", " + HOLE + "), POINT EMPTY, POINT(1 2))",
        "GEOMETRYCOLLECTION(LINESTRING(1 2, 3 4), POLYGON EMPTY, LINESTRING(5 6, 7 8))",
        "GEOMETRYCOLLECTION(" + COMPOUND + ", CURVEPOLYGON(" + COMPOUND + "), " + COMPOUND + ")",
        "GEOMETRYCOLLECTION(POLYGON(" + RING + "), " + ARCS + ", COMPOUNDCURVE EMPTY)"
      })
  void largeCoordinatesAndAwkwardCollectionsAreExact(String shape) throws SQLException {
    assertThat(SpatialText.of(Geometry.STGeomFromText(shape, 0).serialize(), false).text())
        .isEqualTo(shape);
  }

  @Test
  void theWholeGlobeAndANullInstanceHaveNoPoints() {
    String globe = "E6100000" + "0224" + "00000000".repeat(2) + "01000000" + "FF".repeat(8) + "0B";
    assertThat(SpatialText.of(HexFormat.of().parseHex(globe), true))
        .isEqualTo(new SpatialValue(4326, "FULLGLOBE"));
    assertThat(SpatialText.of(HexFormat.of().parseHex("FFFFFFFF"), true)).isNull();
  }

  @Test
  void aValueThatIsCutShortOrTooLongIsRefused() throws SQLException {
    byte[] whole = Geometry.STGeomFromText("CURVEPOLYGON(" + COMPOUND + ")", 0).serialize();
    for (int length = 0; length < whole.length + 8; length++) {
      byte[] broken = Arrays.copyOf(whole, length);
      if (length != whole.length) {
        assertThatIllegalArgumentException().isThrownBy(() -> SpatialText.of(broken, false));
      }
    }
  }
}
