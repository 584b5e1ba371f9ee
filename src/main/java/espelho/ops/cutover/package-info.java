/** The {@code cutover} tool, which hands the target over to the application. */
@NullMarked
package espelho.ops.cutover;

import org.jspecify.annotations.NullMarked;
