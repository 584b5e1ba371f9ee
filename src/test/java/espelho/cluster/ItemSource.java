package espelho.cluster;

import espelho.lab.pipeline.PipelineYaml;
import espelho.model.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** A source with one table, {@code dbo.item}, whose rows count their own versions. */
abstract class ItemSource implements AutoCloseable {
  static final String LOADED_NOTE = "as loaded";
  static final String CHANGED_NOTE = "as changed";

  private final TreeMap<Integer, Integer> versions = new TreeMap<>();
  private int nextId = 1;

  enum Kind {
    KAFKA,
    /** The stand-in. */
    SQL_SERVER;

    ItemSource open(String name) {
      return this == KAFKA ? new KafkaItemSource(name) : new SqlServerItemSource();
    }
  }

  record ItemChange(Op op, int id, int version, String note) {}

  /** Adds the rows that the initial load finds. */
  void fill(int rows, String note) {
    List<ItemChange> edits = new ArrayList<>();
    for (int i = 0; i < rows; i++) {
      edits.add(write(Op.READ, nextId++, note));
    }
    commit(edits);
  }

  /** Deletes the first row, updates the next and the last, and adds one. */
  void change() {
    int gone = versions.pollFirstEntry().getKey();
    commit(
        List.of(
            new ItemChange(Op.DELETE, gone, 0, ""),
            write(Op.UPDATE, versions.firstKey(), CHANGED_NOTE),
            write(Op.UPDATE, versions.lastKey(), CHANGED_NOTE),
            write(Op.CREATE, nextId++, CHANGED_NOTE)));
  }

  /** Each as {@code id|version}, in order. */
  List<String> rows() {
    return versions.entrySet().stream().map(row -> row.getKey() + "|" + row.getValue()).toList();
  }

  /** Makes the same edits give the same positions on any day. */
  void fixCommitTimes() {}

  abstract PipelineYaml describeIn(PipelineYaml pipeline);

  abstract String password();

  abstract void commit(List<ItemChange> edits);

  @Override
  public abstract void close();

  private ItemChange write(Op op, int id, String note) {
    return new ItemChange(op, id, versions.merge(id, 1, Integer::sum), note);
  }
}
