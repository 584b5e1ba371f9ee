/** Inspects a source's tables, keys and sequences for {@code init} and {@code cutover}. */
@NullMarked
package espelho.ops.catalog;

import org.jspecify.annotations.NullMarked;
