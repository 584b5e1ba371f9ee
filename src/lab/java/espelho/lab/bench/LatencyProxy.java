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

/** A loopback TCP proxy that adds a fixed round-trip latency without limiting the bandwidth. */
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
    BlockingQueue<Packet> inFlight = new ArrayBlockingQueue<>(256);
    threads.submit(() -> receive(from, inFlight));
    threads.submit(() -> deliver(inFlight, to));
  }

  private boolean receive(Socket from, BlockingQueue<Packet> inFlight)
      throws IOException, InterruptedException {
    byte[] buffer = new byte[64 << 10];
    try {
      for (int n = from.getInputStream().read(buffer);
          n > 0;
          n = from.getInputStream().read(buffer)) {
        inFlight.put(new Packet(Arrays.copyOf(buffer, n), System.nanoTime() + oneWayNanos));
      }
      return true;
    } finally {
      inFlight.put(new Packet(null, 0));
    }
  }

  private static boolean deliver(BlockingQueue<Packet> inFlight, Socket to)
      throws IOException, InterruptedException {
    try (to) {
      to.setTcpNoDelay(true);
      for (Packet packet = inFlight.take(); packet.bytes() != null; packet = inFlight.take()) {
        while (System.nanoTime() < packet.dueNanos()) {
          LockSupport.parkNanos(packet.dueNanos() - System.nanoTime());
        }
        to.getOutputStream().write(packet.bytes());
      }
      return true;
    }
  }
}
