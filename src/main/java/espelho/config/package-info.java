/** A pipeline's settings, as records. */
@NullMarked
package espelho.config;

import org.jspecify.annotations.NullMarked;
