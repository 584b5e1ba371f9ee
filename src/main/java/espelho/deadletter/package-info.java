/** What a dead letter is, and when it may be replayed. */
@NullMarked
package espelho.deadletter;

import org.jspecify.annotations.NullMarked;
