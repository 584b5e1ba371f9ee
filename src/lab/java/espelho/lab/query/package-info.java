/** The benchmark of query sources ({@code scripts/bench-query}). */
package espelho.lab.query;
