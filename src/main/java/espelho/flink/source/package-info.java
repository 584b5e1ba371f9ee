/** Wraps a change source in the byte budget, and packs its events into blocks. */
@NullMarked
package espelho.flink.source;

import org.jspecify.annotations.NullMarked;
