/**
 * What a query source keeps in the target, and the SQL that takes rows from staging to publication.
 */
@NullMarked
package espelho.query.store;

import org.jspecify.annotations.NullMarked;
