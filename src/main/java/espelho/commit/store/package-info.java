/** What is stored outside Flink's state: the marker, the commit record and table claims. */
@NullMarked
package espelho.commit.store;

import org.jspecify.annotations.NullMarked;
