/** How a command reports: its outcome, and the lines that it shows to the user. */
@NullMarked
package espelho.report;

import org.jspecify.annotations.NullMarked;
