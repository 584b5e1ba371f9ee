/**
 * The stand-in's storage engine: databases, tables, types, transactions and change data capture.
 */
package espelho.lab.sqlserver.engine;
