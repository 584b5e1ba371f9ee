/** The bounded Flink job that streams key ranges from the source into staging tables. */
@NullMarked
package espelho.query.job;

import org.jspecify.annotations.NullMarked;
