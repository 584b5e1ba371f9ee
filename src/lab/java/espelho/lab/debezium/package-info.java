/** A current Debezium's PostgreSQL connector, publishing to the lab's broker. */
package espelho.lab.debezium;
