/** The interfaces that a target implements: {@code CommitTarget}, and optional capabilities. */
@NullMarked
package espelho.commit.target;

import org.jspecify.annotations.NullMarked;
