/** Query sources: passes over tables by watermark, window or full refresh. */
@NullMarked
package espelho.query;

import org.jspecify.annotations.NullMarked;
