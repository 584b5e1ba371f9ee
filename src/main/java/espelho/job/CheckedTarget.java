package espelho.job;

import espelho.commit.resume.TargetState;
import espelho.commit.store.TargetWalPosition;
import espelho.model.TableBinding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a target's start-up checks learned.
 *
 * @param bindings the mappings that could be bound to the target, in the file's order
 * @param server null if the target could not be reached
 * @param state what the resume rules compare with the marker; null if it could not be read
 * @param hasWriter another copy of the job is writing to it
 * @param facts to be stored in the marker, beside the source's identity
 * @param commitRecord a sentence on whether the commit record is kept, if the target can have one
 */
public record CheckedTarget(
    List<TableBinding> bindings,
    @Nullable TargetWalPosition server,
    @Nullable TargetState state,
    boolean hasWriter,
    Map<String, String> facts,
    Optional<String> commitRecord) {}
