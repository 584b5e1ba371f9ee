/** Checks a change stream, builds its Flink job, submits it and follows it. */
@NullMarked
package espelho.job;

import org.jspecify.annotations.NullMarked;
