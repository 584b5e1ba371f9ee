/** Says how a pipeline stands, from outside the job, whether or not it runs. */
@NullMarked
package espelho.ops.status;

import org.jspecify.annotations.NullMarked;
