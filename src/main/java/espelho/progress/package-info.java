/** A replica's progress in words, for the terminal, the log and Flink's web UI. */
@NullMarked
package espelho.progress;

import org.jspecify.annotations.NullMarked;
