/** The {@code dead-letters} tool. */
@NullMarked
package espelho.ops.deadletter;

import org.jspecify.annotations.NullMarked;
