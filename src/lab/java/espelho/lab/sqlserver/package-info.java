/** An in-process stand-in for SQL Server, against which the real JDBC driver and Flink CDC run. */
package espelho.lab.sqlserver;
