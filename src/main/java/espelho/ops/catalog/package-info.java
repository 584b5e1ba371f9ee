/**
 * What {@code init} and {@code cutover} need to know of a source's tables, from either kind of
 * server.
 */
@NullMarked
package espelho.ops.catalog;

import org.jspecify.annotations.NullMarked;
