package espelho.query.job;

import espelho.config.PostgresSettings;
import espelho.config.QuerySourceSettings;
import java.io.Serializable;
import java.time.ZoneId;
import java.util.List;

/**
 * All that one job needs. Its settings keep their references to secrets.
 *
 * @param moment what its readers join
 */
public record ExtractionPlan(
    String name,
    QuerySourceSettings source,
    PostgresSettings target,
    ZoneId zone,
    String moment,
    List<TableRead> reads)
    implements Serializable {

  int ranges() {
    return reads.stream().mapToInt(read -> read.ranges().size()).sum();
  }
}
