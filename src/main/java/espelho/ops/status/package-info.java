/** The {@code status} tool. It works from outside the job, whether or not that is running. */
@NullMarked
package espelho.ops.status;

import org.jspecify.annotations.NullMarked;
