/** The command line: argument parsing and printing. The work is done in other packages. */
@NullMarked
package espelho.cli;

import org.jspecify.annotations.NullMarked;
