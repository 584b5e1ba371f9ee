package espelho.pipeline;

import espelho.query.QueryPassOptions;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The flags of {@code run}. A change stream takes the first, and a query source the others.
 *
 * @param every the interval at which to repeat the pass; null for a single pass
 */
public record RunOptions(boolean untilCaughtUp, @Nullable Duration every, QueryPassOptions pass) {}
