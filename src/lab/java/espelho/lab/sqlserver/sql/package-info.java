/** The stand-in's T-SQL parser and query evaluator, with its system views and functions. */
package espelho.lab.sqlserver.sql;
