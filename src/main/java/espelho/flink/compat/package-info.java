/**
 * Every use of an API that Flink keeps internal. Each class has a test that fails if that API
 * changes, so start here when upgrading Flink.
 */
@NullMarked
package espelho.flink.compat;

import org.jspecify.annotations.NullMarked;
