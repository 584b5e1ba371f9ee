package espelho.commit.store;

import java.util.Optional;

/** Where a pipeline's marker is kept. Failures are {@link espelho.model.EspelhoException}s. */
public interface MarkerStore {

  /** The last marker written in the highest epoch. */
  Optional<Marker> read();

  /** Returns once the marker is durable. A write that fails half-way leaves the one before it. */
  void write(Marker marker);

  /** The highest epoch that has been reserved or written in; 0 if there is none. */
  long newestEpoch();

  /** Returns once {@link #newestEpoch} reports at least this epoch to everyone. */
  void reserveEpoch(long epoch);
}
