package espelho.query.job;

import espelho.model.SourceColumn;
import espelho.model.TableBinding;
import java.io.Serializable;
import java.util.List;

/**
 * How a source row becomes a staged one. The binding's columns are, in order: one for each of the
 * fields, the last of which are staged as their ranks, and then one for each of a read's stamps.
 *
 * @param copied how many of the fields are staged as they are
 */
public record StagingLayout(TableBinding binding, List<SourceColumn> fields, int copied)
    implements Serializable {}
