/**
 * Every use of an API that Flink or its connectors keep internal. Each class has a test that fails
 * if that API changes.
 */
@NullMarked
package espelho.flink.compat;

import org.jspecify.annotations.NullMarked;
