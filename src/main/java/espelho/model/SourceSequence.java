package espelho.model;

import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/**
 * The identity or sequence that generates a source column's values.
 *
 * @param last the last value that it generated, or null if none
 * @param sequence null for a SQL Server identity, which no other column can share
 */
public record SourceSequence(
    BigInteger increment, @Nullable BigInteger last, @Nullable TableName sequence) {}
