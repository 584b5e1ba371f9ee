package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.LoadedTableBaseline;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TargetWalPosition;
import espelho.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A state_dir in memory. It fails a test in which two committers write in one epoch. */
public final class InMemoryStateStore implements StateStore {
  public Marker marker;

  /** May throw, so that a write does not happen. */
  public Consumer<Marker> beforeWrite = next -> {};

  /** Runs before and after each write, and may throw. */
  Runnable faults = () -> {};

  private final Map<Long, MarkerStore> writers = new HashMap<>();
  private final Map<String, String> refusals = new HashMap<>();
  private final Map<TableName, LoadedTableBaseline.Verification> verified = new HashMap<>();
  private final Claims claims = new Claims();
  private long reserved;

  static final class Claims implements ClaimStore {
    private final Map<TableName, TableClaim> byTable = new TreeMap<>();

    @Override
    public List<TableClaim> read() {
      return List.copyOf(byTable.values());
    }

    @Override
    public void write(List<TableClaim> next) {
      next.forEach(claim -> byTable.put(claim.target(), claim));
    }
  }

  @Override
  public MarkerStore markers() {
    return new MarkerStore() {
      @Override
      public Optional<Marker> read() {
        return Optional.ofNullable(marker);
      }

      @Override
      public void write(Marker next) {
        faults.run();
        beforeWrite.accept(next);
        assertThat(writers.computeIfAbsent(next.epoch(), epoch -> this))
            .as("the only writer of its epoch")
            .isSameAs(this);
        if (marker == null || next.epoch() >= marker.epoch()) {
          marker = next;
        }
        faults.run();
      }

      @Override
      public long newestEpoch() {
        return Math.max(reserved, marker == null ? 0 : marker.epoch());
      }

      @Override
      public void reserveEpoch(long epoch) {
        faults.run();
        reserved = Math.max(reserved, epoch);
        faults.run();
      }
    };
  }

  @Override
  public ClaimStore claims(TargetWalPosition server) {
    return claims;
  }

  @Override
  public Optional<String> refusal(String name) {
    return Optional.ofNullable(refusals.get(name));
  }

  @Override
  public void rememberRefusal(String name, String reason) {
    refusals.put(name, reason);
  }

  @Override
  public Map<TableName, LoadedTableBaseline.Verification> verifications() {
    return verified;
  }

  @Override
  public void addVerifications(Map<TableName, LoadedTableBaseline.Verification> clean) {
    verified.putAll(clean);
  }
}
