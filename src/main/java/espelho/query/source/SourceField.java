package espelho.query.source;

import java.io.Serializable;

/**
 * A column of a source table.
 *
 * @param type the server's name for its base type
 */
public record SourceField(String name, String type, ValueKind kind) implements Serializable {}
