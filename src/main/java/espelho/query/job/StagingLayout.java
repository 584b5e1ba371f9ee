package espelho.query.job;

import espelho.model.SourceColumn;
import espelho.model.TableBinding;
import java.io.Serializable;
import java.util.List;

/**
 * How a source row becomes a staged row. The binding has one column for each field, and then one
 * for each of {@link TableRead#stamps}.
 *
 * @param copied how many of the leading fields are staged unchanged; the rest are staged as
 *     sortable ranks
 */
public record StagingLayout(TableBinding binding, List<SourceColumn> fields, int copied)
    implements Serializable {}
