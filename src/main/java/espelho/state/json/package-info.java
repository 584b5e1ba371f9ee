/** The JSON form of the marker and the commit record. */
@NullMarked
package espelho.state.json;

import org.jspecify.annotations.NullMarked;
