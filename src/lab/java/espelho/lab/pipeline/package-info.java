/**
 * Helpers that write a pipeline file, launch Espelho, and compare the target with the expected
 * rows.
 */
package espelho.lab.pipeline;
