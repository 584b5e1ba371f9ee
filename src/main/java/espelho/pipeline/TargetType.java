package espelho.pipeline;

import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.config.yaml.TargetSection;
import espelho.job.TargetJobWiring;
import espelho.model.CheckFindings;
import espelho.ops.status.TargetStatus;

/**
 * One type of target: how its settings are read, how a change stream checks and writes it, and what
 * it offers to the tools. An implementation has no state, and is only ever given settings that it
 * has read itself. The tools that need PostgreSQL refuse any other target through {@link
 * espelho.config.TargetSettings#requirePostgres}.
 */
public interface TargetType extends TargetSection, TargetJobWiring {

  /** Its part of a change stream's status. Changes nothing. */
  TargetStatus status(
      PipelineSettings pipeline, StateStore store, String stateDir, boolean loadsInChunks);

  /** Adds a problem if this target stores no dead letters. */
  void requireDeadLetters(PipelineSettings pipeline, CheckFindings findings);
}
