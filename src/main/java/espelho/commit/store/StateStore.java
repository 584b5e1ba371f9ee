package espelho.commit.store;

import espelho.model.TableName;
import java.util.Map;
import java.util.Optional;

/** What a pipeline keeps in {@code state_dir}, besides Flink's restore points. */
public interface StateStore {
  /** Opens a new store. It numbers its own writes, so a writer must use one for its whole epoch. */
  MarkerStore markers();

  /** The claims on that server's tables, by every pipeline that shares the state_dir. */
  ClaimStore claims(TargetWalPosition server);

  /** Why a start was refused, if a reason was stored under this name. */
  Optional<String> refusal(String name);

  void rememberRefusal(String name, String reason);

  /** The last {@code verify} that found no difference, for each source table. */
  Map<TableName, LoadedTableBaseline.Verification> verifications();

  void addVerifications(Map<TableName, LoadedTableBaseline.Verification> clean);
}
