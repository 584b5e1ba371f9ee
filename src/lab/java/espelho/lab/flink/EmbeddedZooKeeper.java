package espelho.lab.flink;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** An in-process ZooKeeper server for Flink's high availability. */
final class EmbeddedZooKeeper implements AutoCloseable {
  private static final int TICK_MILLIS = 500;

  private final ServerCnxnFactory listener;

  EmbeddedZooKeeper(Path folder) throws IOException, InterruptedException {
    // Loading ZooKeeper replaces this handler with one that only logs.
    Thread.UncaughtExceptionHandler handler = Thread.getDefaultUncaughtExceptionHandler();
    listener = ServerCnxnFactory.createFactory(new InetSocketAddress(FlinkCluster.HOST, 0), 0);
    Thread.setDefaultUncaughtExceptionHandler(handler);
    listener.startup(new ZooKeeperServer(folder.toFile(), folder.toFile(), TICK_MILLIS));
  }

  String address() {
    return FlinkCluster.HOST + ":" + listener.getLocalPort();
  }

  @Override
  public void close() {
    listener.shutdown();
  }
}
