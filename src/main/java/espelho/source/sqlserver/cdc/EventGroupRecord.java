package espelho.source.sqlserver.cdc;

import espelho.source.sqlserver.reader.EventGroup;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceRecords;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Wraps an {@link EventGroup} in the record type that Flink CDC's reader passes on. Debezium's own
 * records turn NULL into the column's default, and lose precision or range in several types.
 */
final class EventGroupRecord {
  private EventGroupRecord() {}

  static SourceRecords wrap(EventGroup group) {
    return SourceRecords.fromSingleRecord(new SourceRecord(null, null, null, null, group));
  }

  static EventGroup unwrap(SourceRecord record) {
    return (EventGroup) record.value();
  }
}
