package espelho.query.source;

import espelho.model.NameMatching;
import espelho.model.TableName;
import java.util.List;
import java.util.Optional;

/**
 * A table or view at the source.
 *
 * @param name spelled as in the catalogue
 * @param uniqueKeys the sets of fields that an index keeps unique
 */
public record SourceRelation(
    TableName name, List<SourceField> fields, List<List<SourceField>> uniqueKeys) {

  /** The field that a name in the pipeline file means. */
  public Optional<SourceField> field(String written) {
    List<SourceField> found = NameMatching.matching(written, fields, SourceField::name);
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }
}
