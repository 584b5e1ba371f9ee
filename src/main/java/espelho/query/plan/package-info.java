/** What is to be read for each table, how it is staged, and in which windows. */
@NullMarked
package espelho.query.plan;

import org.jspecify.annotations.NullMarked;
