package espelho.model;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A reference implementation of each operation, on a map. See {@link IntRows}. */
public record ModelTable(Map<Integer, Map<String, Integer>> rows) {

  public ModelTable() {
    this(new TreeMap<>());
  }

  public ModelTable copy() {
    return new ModelTable(new TreeMap<>(rows));
  }

  public void apply(SourceEvent event) {
    if (event instanceof Change change) {
      apply(change.op(), IntRows.row(change));
    } else if (event instanceof SourceEvent.Truncated) {
      rows.clear();
    }
  }

  /** Applies one checkpoint's batches as a target must: kind by kind. */
  public void apply(List<Batch> batches) {
    for (Batch batch : batches.stream().sorted(Comparator.comparing(Batch::kind)).toList()) {
      switch (batch.kind()) {
        case CLEAR -> rows.clear();
        case LOAD -> IntRows.rows(batch).forEach(row -> apply(Op.READ, row));
        case DELETE -> IntRows.rows(batch).forEach(row -> apply(Op.DELETE, row));
        case UPSERT -> IntRows.rows(batch).forEach(row -> apply(Op.UPDATE, row));
      }
    }
  }

  private void apply(Op op, Map<String, Integer> written) {
    int id = written.get("id");
    if (op == Op.DELETE) {
      rows.remove(id);
    } else if (op != Op.READ || !rows.containsKey(id)) {
      Map<String, Integer> row = new TreeMap<>(rows.getOrDefault(id, Map.of("b", 7)));
      row.putAll(written);
      rows.put(id, row);
    }
  }
}
