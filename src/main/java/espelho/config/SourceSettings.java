package espelho.config;

import java.io.Serializable;
import java.util.Optional;

/** The pipeline file's {@code source} section. Each type of source has a record of its own. */
public interface SourceSettings extends Serializable {
  /** The value of {@code type}. It is stored in the marker, so it never changes. */
  String type();

  /**
   * Whether the source is a change stream, whose position is kept in the marker. Any other source
   * keeps its state in the target's control tables, and can run without {@code state_dir}.
   */
  default boolean hasChangeLog() {
    return true;
  }

  /** The same server as a query source, if its tables can be read by query. */
  default Optional<QueriedSource> queried() {
    return Optional.empty();
  }
}
