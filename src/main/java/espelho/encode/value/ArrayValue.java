package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An array as PostgreSQL holds it. A JSON array cannot stand for one: it has no bounds, and cannot
 * tell a dimension from an element that is an array, or NULL from a JSON null.
 *
 * @param dimensions outermost first; none for an empty array
 * @param elements in row-major order, as values that a {@link ValueWriter} takes. Those of a domain
 *     over an array are arrays themselves
 */
public record ArrayValue(List<Dimension> dimensions, List<@Nullable Object> elements) {

  /** One dimension's subscripts; both bounds are inclusive. */
  public record Dimension(int lower, int upper) {
    int length() {
      return upper - lower + 1;
    }
  }

  /** The same values with every element that is an array turned into further dimensions. */
  ArrayValue withInnerArraysAsDimensions() {
    if (elements.stream().noneMatch(ArrayValue.class::isInstance)) {
      return this;
    }
    List<Dimension> inner = List.of();
    List<@Nullable Object> all = new ArrayList<>();
    for (Object element : elements) {
      ArrayValue part = element instanceof ArrayValue it ? it.withInnerArraysAsDimensions() : null;
      if (part == null
          || part.elements.isEmpty()
          || !(inner.isEmpty() || inner.equals(part.dimensions))) {
        throw new BadValueException(
            "the array has inner arrays that are null, empty or differ in their bounds",
            "Make the target column an array of a domain over an array, or jsonb, and run again.");
      }
      inner = part.dimensions;
      all.addAll(part.elements);
    }
    return new ArrayValue(Stream.concat(dimensions.stream(), inner.stream()).toList(), all);
  }

  /** The same values as an array of arrays, unless it is one already or has a single dimension. */
  ArrayValue withInnerDimensionsAsArrays() {
    if (dimensions.size() < 2
        || elements.stream().anyMatch(ArrayValue.class::isInstance)
        || elements.stream().allMatch(element -> element == null)) {
      return this;
    }
    List<Dimension> inner = dimensions.subList(1, dimensions.size());
    int size = elements.size() / dimensions.get(0).length();
    List<@Nullable Object> parts = new ArrayList<>();
    for (int from = 0; from < elements.size(); from += size) {
      parts.add(new ArrayValue(inner, elements.subList(from, from + size)));
    }
    return new ArrayValue(dimensions.subList(0, 1), parts);
  }

  /** The elements are row values, which stay out of logs. */
  @Override
  public String toString() {
    return "an array of " + elements.size();
  }
}
