package espelho.state.directory;

import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import java.io.EOFException;
import java.io.IOException;
import java.io.ObjectStreamException;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.InstantiationUtil;

/**
 * Stores the table bindings once the target's columns differ from those seen at submission. The
 * task that notices writes the file and restarts the job, and every task reads it on start. Java
 * serialization is safe here: only the same submission, and so the same jar, reads it.
 */
public record TableBindingsFile(Path path, List<TableBinding> submitted) implements Serializable {

  public List<TableBinding> read() {
    try {
      if (!StateFiles.exists(path)) {
        return submitted;
      }
      TableBinding[] stored =
          InstantiationUtil.deserializeObject(
              StateFiles.read(path), TableBinding.class.getClassLoader());
      return List.of(stored);
    } catch (EOFException | ObjectStreamException | ClassNotFoundException partial) {
      // A partly written file. The committer falls back too, and so detects the new columns again.
      return submitted;
    } catch (IOException e) {
      throw failure(e);
    }
  }

  public void write(List<TableBinding> bindings) {
    try {
      byte[] bytes = InstantiationUtil.serializeObject(bindings.toArray(TableBinding[]::new));
      StateFiles.write(path, FileSystem.WriteMode.OVERWRITE, bytes);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private EspelhoException failure(IOException cause) {
    return new EspelhoException(
        EspelhoException.Kind.TRANSIENT,
        "%s cannot be used (%s). Make state_dir readable and writable wherever the job runs."
            .formatted(path, cause.getMessage()),
        cause);
  }
}
