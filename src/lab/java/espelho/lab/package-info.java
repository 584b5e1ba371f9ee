/**
 * Test infrastructure that is not in the jar: local servers, the demo, the soak and the benchmarks.
 * This package holds what they share for running processes.
 */
package espelho.lab;
