/** The two-phase commit protocol, free of Flink and JDBC. Start with {@code CommitProtocol}. */
@NullMarked
package espelho.commit;

import org.jspecify.annotations.NullMarked;
