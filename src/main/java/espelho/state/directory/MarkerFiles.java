package espelho.state.directory;

import espelho.commit.resume.MarkerRules;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.state.json.MarkerJson;
import java.util.Optional;
import org.apache.flink.core.fs.Path;

/** The {@link MarkerStore} in {@code state_dir}: numbered files under their writer's epoch. */
final class MarkerFiles implements MarkerStore {
  private final NumberedJsonFiles files;

  MarkerFiles(Path folder) {
    String remedy = ", so nothing says what the target holds. Delete that folder and %s.";
    files = new NumberedJsonFiles(folder, "The marker", remedy.formatted(MarkerRules.START_OVER));
  }

  @Override
  public Optional<Marker> read() {
    return files.read(MarkerJson::fromJson);
  }

  @Override
  public void write(Marker marker) {
    files.write(marker.epoch(), MarkerJson.toJson(marker));
  }

  @Override
  public long newestEpoch() {
    return files.newestEpoch();
  }

  @Override
  public void reserveEpoch(long epoch) {
    files.reserve(epoch);
  }
}
