/** Avro in a schema registry's wire format, read as JSON so that every format can take it. */
@NullMarked
package espelho.source.kafka.avro;

import org.jspecify.annotations.NullMarked;
