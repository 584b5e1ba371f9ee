/** Compares source and target row by row while both change, and repairs the rows that differ. */
@NullMarked
package espelho.ops.verify;

import org.jspecify.annotations.NullMarked;
