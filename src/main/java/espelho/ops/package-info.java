/** What the operator's tools share. Each tool has a package of its own below this one. */
@NullMarked
package espelho.ops;

import org.jspecify.annotations.NullMarked;
