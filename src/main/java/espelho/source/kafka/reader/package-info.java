/** The Flink source that reads Kafka partitions. */
@NullMarked
package espelho.source.kafka.reader;

import org.jspecify.annotations.NullMarked;
