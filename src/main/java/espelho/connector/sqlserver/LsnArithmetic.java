package espelho.connector.sqlserver;

import espelho.model.Lsn;
import java.util.Comparator;

/** Orders LSNs, and steps between them like {@code sys.fn_cdc_increment_lsn} and its inverse. */
public final class LsnArithmetic {
  private static final long MAX_LOW = 0xffff_ffff_ffffL;

  public static final Comparator<Lsn> ORDER =
      Comparator.comparingLong(Lsn::high).thenComparingLong(Lsn::low);
  public static final Lsn LOWEST = new Lsn(0, 0);
  static final Lsn HIGHEST = new Lsn(0xffff_ffffL, MAX_LOW);

  private LsnArithmetic() {}

  public static Lsn next(Lsn lsn) {
    return lsn.low() == MAX_LOW ? new Lsn(lsn.high() + 1, 0) : new Lsn(lsn.high(), lsn.low() + 1);
  }

  public static Lsn previous(Lsn lsn) {
    return lsn.low() == 0 ? new Lsn(lsn.high() - 1, MAX_LOW) : new Lsn(lsn.high(), lsn.low() - 1);
  }
}
