package espelho.commit.store;

import espelho.model.TableName;
import java.util.Map;
import java.util.Optional;

/** What a pipeline keeps in {@code state_dir}, besides Flink's snapshots. */
public interface StateStore {
  /** Opens a new store. It numbers its own writes, so a writer must use one for its whole epoch. */
  MarkerStore markers();

  /** The claims on that server's tables, by this pipeline and by those that share its state_dir. */
  ClaimStore claims(ServerPosition server);

  /** The reason for which a target was refused, if one is remembered under this name. */
  Optional<String> refusal(String name);

  void rememberRefusal(String name, String reason);

  /** Each source table's last clean {@code verify}. */
  Map<TableName, TableBaseline.Verification> verifications();

  void addVerifications(Map<TableName, TableBaseline.Verification> clean);
}
