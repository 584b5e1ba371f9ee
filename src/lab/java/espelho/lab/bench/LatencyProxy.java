package espelho.lab.bench;

import espelho.lab.postgres.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** A loopback port that delays what passes to another, as a long cable would, at full bandwidth. */
final class LatencyProxy implements AutoCloseable {
  private record Packet(byte[] bytes, long dueNanos) {}

  private final InetAddress loopback = InetAddress.getByName(PostgresServer.HOST);
  private final ServerSocket listener = new ServerSocket(0, 16, loopback);
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final long oneWayNanos;

  LatencyProxy(int serverPort, Duration roundTrip) throws IOException {
    oneWayNanos = roundTrip.toNanos() / 2;
    threads.submit(
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(loopback, serverPort);
            connect(client, server);
            connect(server, client);
          }
        });
  }

  int port() {
    return listener.getLocalPort();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdownNow();
  }

  private void connect(Socket from, Socket to) {
    BlockingQueue<Packet> cable = new ArrayBlockingQueue<>(256);
    threads.submit(() -> receive(from, cable));
    threads.submit(() -> deliver(cable, to));
  }

  private boolean receive(Socket from, BlockingQueue<Packet> cable)
      throws IOException, InterruptedException {
    byte[] buffer = new byte[64 << 10];
    try {
      for (int n = from.getInputStream().read(buffer);
          n > 0;
          n = from.getInputStream().read(buffer)) {
        cable.put(new Packet(Arrays.copyOf(buffer, n), System.nanoTime() + oneWayNanos));
      }
      return true;
    } finally {
      cable.put(new Packet(null, 0));
    }
  }

  private static boolean deliver(BlockingQueue<Packet> cable, Socket to)
      throws IOException, InterruptedException {
    try (to) {
      to.setTcpNoDelay(true);
      for (Packet packet = cable.take(); packet.bytes() != null; packet = cable.take()) {
        while (System.nanoTime() < packet.dueNanos()) {
          LockSupport.parkNanos(packet.dueNanos() - System.nanoTime());
        }
        to.getOutputStream().write(packet.bytes());
      }
      return true;
    }
  }
}
