package espelho.flink.compat;

import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.rpc.AddressResolution;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.runtime.rpc.RpcSystemLoader;
import org.apache.flink.runtime.rpc.pekko.PekkoRpcSystemLoader;

/**
 * Loads Pekko's classes once for all embedded clusters in a test JVM. Flink's own loader unpacks
 * Pekko's jar into a new class loader for each cluster, which is most of the cost of starting one.
 * Each cluster still has its own actors and threads.
 *
 * <p>It is registered in {@code src/test/failsafe}, which the demo and the benchmark do not see.
 */
public final class SharedRpcSystemLoader implements RpcSystemLoader {
  private static RpcSystem shared;

  /** The lowest wins, and Flink's own is 0. */
  @Override
  public int getLoadPriority() {
    return -1;
  }

  @Override
  public RpcSystem loadRpcSystem(Configuration settings) {
    return shared();
  }

  private static synchronized RpcSystem shared() {
    if (shared == null) {
      RpcSystem pekko = new PekkoRpcSystemLoader().loadRpcSystem(new Configuration());
      Runtime.getRuntime().addShutdownHook(new Thread(pekko::close, "pekko-cleanup"));
      shared = new NeverClosed(pekko);
    }
    return shared;
  }

  /** Inherits a {@code close} that does nothing. */
  private record NeverClosed(RpcSystem pekko) implements RpcSystem {
    @Override
    public RpcServiceBuilder remoteServiceBuilder(
        Configuration settings, String address, String ports) {
      return pekko.remoteServiceBuilder(settings, address, ports);
    }

    @Override
    public RpcServiceBuilder localServiceBuilder(Configuration settings) {
      return pekko.localServiceBuilder(settings);
    }

    @Override
    public String getRpcUrl(
        String host,
        int port,
        String endpoint,
        AddressResolution resolution,
        Configuration settings)
        throws UnknownHostException {
      return pekko.getRpcUrl(host, port, endpoint, resolution, settings);
    }

    @Override
    public InetSocketAddress getInetSocketAddressFromRpcUrl(String url) throws Exception {
      return pekko.getInetSocketAddressFromRpcUrl(url);
    }

    @Override
    public long getMaximumMessageSizeInBytes(Configuration settings) {
      return pekko.getMaximumMessageSizeInBytes(settings);
    }
  }
}
