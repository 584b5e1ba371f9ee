package espelho.query;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.query.source.QuerySource;
import espelho.query.store.ControlTables;
import espelho.query.store.QueryRunLog;

/**
 * What the start-up checks open, and every run of the pass then uses.
 *
 * @param name the session's application_name in the target
 * @param session holds the advisory locks, and publishes
 */
record QueryPassContext(
    String name,
    PipelineSettings pipeline,
    PostgresSession session,
    QuerySource source,
    ControlTables controlTables,
    QueryRunLog log,
    QueryOwnership ownership) {}
