package espelho.config;

import java.util.Optional;
import java.util.function.Function;

/** A database whose tables are read by query. */
public sealed interface QueriedSource extends SourceSettings
    permits QuerySourceSettings, QueriedSource.BesideStream {

  /** The server of a {@code sqlserver_cdc} source, for its tables with {@code read: query}. */
  record BesideStream(SqlServerSettings server) implements QueriedSource {
    @Override
    public <T> T open(
        Function<QuerySourceSettings, T> byUrl, Function<SqlServerSettings, T> byHost) {
      return byHost.apply(server);
    }
  }

  default boolean isBesideStream() {
    return open(url -> false, server -> true);
  }

  /** Calls the function for the way in which the pipeline file names the server. */
  <T> T open(Function<QuerySourceSettings, T> byUrl, Function<SqlServerSettings, T> byHost);

  @Override
  default Optional<QueriedSource> queried() {
    return Optional.of(this);
  }

  @Override
  default String type() {
    return QuerySourceSettings.TYPE;
  }

  @Override
  default boolean hasChangeLog() {
    return false;
  }
}
