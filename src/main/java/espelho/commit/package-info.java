/** The two-phase commit protocol. It knows neither Flink nor JDBC. */
@NullMarked
package espelho.commit;

import org.jspecify.annotations.NullMarked;
