package espelho.lab.sqlserver.engine;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;

/** The stand-in's adjustable clock. By default it is this machine's, in UTC. */
public final class ServerClock {
  private volatile ZoneId zone = ZoneOffset.UTC;
  private volatile InstantSource base = InstantSource.system();
  private volatile Duration ahead = Duration.ZERO;

  public void zone(ZoneId serverZone) {
    zone = serverZone;
  }

  /** Runs the work with the clock frozen at the instant. */
  public void runAt(Instant instant, Runnable work) {
    base = InstantSource.fixed(instant);
    try {
      work.run();
    } finally {
      base = InstantSource.system();
    }
  }

  public synchronized void advance(Duration step) {
    ahead = ahead.plus(step);
  }

  public OffsetDateTime now() {
    return OffsetDateTime.ofInstant(base.instant().plus(ahead), zone);
  }

  /** GETDATE(), which is what the catalog and the CDC tables record. */
  LocalDateTime local() {
    return (LocalDateTime) DateTimeTypes.convert(now(), SqlType.DATETIME);
  }
}
