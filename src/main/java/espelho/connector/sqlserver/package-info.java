/** SQL Server's connections, catalog and types, shared by streams, query sources and the tools. */
@NullMarked
package espelho.connector.sqlserver;

import org.jspecify.annotations.NullMarked;
