package espelho.source.sqlserver.reader;

import espelho.model.SourceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Events that are emitted together, with no checkpoint barrier among them.
 *
 * @param reached the position to save once they are; null if they move none. For a chunk it marks
 *     the end, and is where the stream must start
 */
public record EventGroup(List<SourceEvent> events, @Nullable StreamPosition reached) {}
