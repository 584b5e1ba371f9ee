/**
 * The soak test ({@code scripts/soak}): replicates a bank workload on a real Flink cluster while
 * injecting faults, and audits the target throughout.
 */
package espelho.lab.soak;
