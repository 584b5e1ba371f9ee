/** The self-contained demo ({@code scripts/espelho demo}), which replicates a simulated shop. */
package espelho.lab.demo;
