package espelho.commit.store;

import java.util.Optional;

/** Stores a pipeline's marker. Failures are {@link espelho.model.EspelhoException}s. */
public interface MarkerStore {

  /** The last marker written in the highest epoch. */
  Optional<Marker> read();

  /** Returns once the marker is durable. A failed write leaves the previous marker readable. */
  void write(Marker marker);

  /** The highest epoch that has been reserved or written in; 0 if there is none. */
  long newestEpoch();

  /** Returns once {@link #newestEpoch} reports at least this epoch to everyone. */
  void reserveEpoch(long epoch);
}
