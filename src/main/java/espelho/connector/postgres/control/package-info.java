/** The commit record and the table claims in {@code control_schema}. */
@NullMarked
package espelho.connector.postgres.control;

import org.jspecify.annotations.NullMarked;
