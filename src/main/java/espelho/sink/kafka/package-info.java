/** The Kafka target: each completed checkpoint's flat messages, published in one transaction. */
@NullMarked
package espelho.sink.kafka;

import org.jspecify.annotations.NullMarked;
