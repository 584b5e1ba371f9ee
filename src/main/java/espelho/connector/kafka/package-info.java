/** Kafka connections and their errors, shared by the Kafka source and the Kafka sink. */
@NullMarked
package espelho.connector.kafka;

import org.jspecify.annotations.NullMarked;
