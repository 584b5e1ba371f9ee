/** What the operator's tools share. */
@NullMarked
package espelho.ops;

import org.jspecify.annotations.NullMarked;
