package espelho.model;

/**
 * A SQL Server {@code geometry} or {@code geography}.
 *
 * @param text well-known text in SQL Server's dialect: no keyword tells which ordinates a point
 *     has, and {@code NULL} stands for the missing height of a point that has a measure
 */
public record SpatialValue(int srid, String text) {
  /** A shape is a row value, which stays out of logs. */
  @Override
  public String toString() {
    return "a shape with the SRID " + srid;
  }
}
