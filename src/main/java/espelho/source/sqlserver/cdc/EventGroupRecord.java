package espelho.source.sqlserver.cdc;

import espelho.source.sqlserver.reader.EventGroup;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceRecords;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Carries encoded events through the connector's reader. Debezium's own records turn NULL into the
 * column's default, and lose digits or centuries of several types.
 */
final class EventGroupRecord {
  private EventGroupRecord() {}

  static SourceRecords wrap(EventGroup delivery) {
    return SourceRecords.fromSingleRecord(new SourceRecord(null, null, null, null, delivery));
  }

  static EventGroup unwrap(SourceRecord record) {
    return (EventGroup) record.value();
  }
}
