/** Turns Kafka messages into changes: the flat, Debezium and custom formats. */
@NullMarked
package espelho.source.kafka.format;

import org.jspecify.annotations.NullMarked;
