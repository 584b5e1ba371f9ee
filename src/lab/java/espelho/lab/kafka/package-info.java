/** A local Kafka broker, with topics and messages for tests. */
package espelho.lab.kafka;
