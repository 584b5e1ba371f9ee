/** The Kafka source: its start-up checks, its backlog and the transform plugin interface. */
@NullMarked
package espelho.source.kafka;

import org.jspecify.annotations.NullMarked;
