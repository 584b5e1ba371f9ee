/** The stand-in's server side of TDS, SQL Server's wire protocol. */
package espelho.lab.sqlserver.tds;
