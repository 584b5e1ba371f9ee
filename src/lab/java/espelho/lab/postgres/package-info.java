/** Local PostgreSQL servers and databases for tests. */
package espelho.lab.postgres;
