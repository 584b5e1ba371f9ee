/** Where the job runs: in an embedded Flink, or on a cluster. */
@NullMarked
package espelho.flink.host;

import org.jspecify.annotations.NullMarked;
