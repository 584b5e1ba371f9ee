/** The types that all other packages share: tables, changes, keys, positions, batches, errors. */
@NullMarked
package espelho.model;

import org.jspecify.annotations.NullMarked;
