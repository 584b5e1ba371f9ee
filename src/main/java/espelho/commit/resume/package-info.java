/** Decides where a run resumes from the marker and the target, or why it may not. */
@NullMarked
package espelho.commit.resume;

import org.jspecify.annotations.NullMarked;
