/** Versioned serializers of Flink state. */
@NullMarked
package espelho.state;

import org.jspecify.annotations.NullMarked;
