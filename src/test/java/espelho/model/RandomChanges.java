package espelho.model;

import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Random operations on a few keys, with partial rows. No value is used twice. */
public final class RandomChanges {

  private final Random random;
  private int lastValue = 100;

  public RandomChanges(Random random) {
    this.random = random;
  }

  public Change next(int id, SourcePosition position) {
    Op op = Op.values()[random.nextInt(Op.values().length)];
    Map<String, Integer> values = new TreeMap<>();
    for (String column : List.of("a", "b")) {
      if (op != Op.DELETE && random.nextInt(4) > 0) {
        values.put(column, ++lastValue);
      }
    }
    return IntRows.change(op, id, values, position);
  }
}
