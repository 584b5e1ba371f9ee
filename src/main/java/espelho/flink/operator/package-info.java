/** The job's operators: load tracker, change buffer and committer. */
@NullMarked
package espelho.flink.operator;

import org.jspecify.annotations.NullMarked;
