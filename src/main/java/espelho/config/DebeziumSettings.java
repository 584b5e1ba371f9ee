package espelho.config;

import java.io.Serializable;
import java.util.List;

/**
 * The settings of {@code format: debezium}. The three modes repeat the Debezium connector's
 * settings, and are empty if the file does not give them.
 *
 * @param fieldTypes the logical types of single fields, for messages without a schema
 * @param insertSnapshotRows {@code snapshot_rows: insert}
 * @param flattened the messages have passed through Debezium's ExtractNewRecordState
 */
public record DebeziumSettings(
    String decimalHandlingMode,
    String timePrecisionMode,
    String binaryHandlingMode,
    List<FieldType> fieldTypes,
    String unavailableValuePlaceholder,
    boolean insertSnapshotRows,
    boolean skipTruncates,
    boolean flattened)
    implements KafkaFormat {

  /**
   * @param path {@code schema.table.field}
   * @param type the last part of a logical type's name, such as {@code MicroTimestamp}
   * @param scale for a {@code Decimal}
   */
  public record FieldType(String path, String type, int scale) implements Serializable {}
}
