/** Plans each table of a query source: what is read, how it is staged, and its time windows. */
@NullMarked
package espelho.query.plan;

import org.jspecify.annotations.NullMarked;
