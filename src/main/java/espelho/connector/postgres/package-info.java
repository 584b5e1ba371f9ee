/** PostgreSQL as the committer's target. The subpackages also serve query sources and the tools. */
@NullMarked
package espelho.connector.postgres;

import org.jspecify.annotations.NullMarked;
