/** Turns keys and values of any encoding into JSON, and their logical types into plain values. */
@NullMarked
package espelho.source.kafka.decode;

import org.jspecify.annotations.NullMarked;
