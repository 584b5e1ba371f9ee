/** Local Flink clusters, run from a real distribution, for tests and the soak. */
package espelho.lab.flink;
