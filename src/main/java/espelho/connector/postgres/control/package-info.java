/** Access to {@code control_schema}, and the commit record and table claims in it. */
@NullMarked
package espelho.connector.postgres.control;

import org.jspecify.annotations.NullMarked;
