/** Local Flink clusters, and helpers that run processes, for tests and the soak. */
package espelho.lab.flink;
