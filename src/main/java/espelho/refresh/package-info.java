/**
 * Refreshes the tables with {@code read: query} inside a stream's job, by a query source's passes.
 */
@NullMarked
package espelho.refresh;

import org.jspecify.annotations.NullMarked;
