/** What the job needs from a change stream. Each source has a package of its own below this one. */
@NullMarked
package espelho.source;

import org.jspecify.annotations.NullMarked;
