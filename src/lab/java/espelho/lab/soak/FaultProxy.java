package espelho.lab.soak;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;

/**
 * A loopback TCP proxy between the job and one server, which can cut, hang or throttle connections.
 */
final class FaultProxy implements AutoCloseable {
  static final String HOST = "127.0.0.1";

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Set<Link> links = ConcurrentHashMap.newKeySet();
  private final IntSupplier serverPort;
  private final ServerSocket listener;
  private volatile boolean hanging;
  private volatile boolean refusing;
  private volatile long nanosPerByte;
  private volatile Instant throttledUntil = Instant.MIN;

  FaultProxy(IntSupplier serverPort) {
    this.serverPort = serverPort;
    try {
      listener = new ServerSocket(0, 50, InetAddress.getByName(HOST));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    threads.submit(this::accept);
  }

  int port() {
    return listener.getLocalPort();
  }

  /** The number of connections that the client has not closed. */
  long openConnections() {
    return links.stream().filter(link -> !link.client.isClosed()).count();
  }

  void cut() {
    links.forEach(Link::close);
  }

  /**
   * Black-holes every connection that is open during the period: it never forwards anything again,
   * not even a close.
   */
  void hang(Duration period) {
    hanging = true;
    links.forEach(link -> link.hung = true);
    BoundedWaits.pause(period);
    hanging = false;
  }

  /** Closes every connection, and refuses new ones until the action is done. */
  void refuseDuring(Runnable action) {
    refusing = true;
    cut();
    action.run();
    refusing = false;
  }

  /** Limits the rate at which the server sends on each connection, for the given period. */
  void throttle(long bytesPerSecond, Duration period) {
    nanosPerByte = Duration.ofSeconds(1).toNanos() / bytesPerSecond;
    throttledUntil = Instant.now().plus(period);
  }

  void endThrottle() {
    throttledUntil = Instant.MIN;
  }

  @Override
  public void close() {
    try {
      listener.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    cut();
    threads.shutdownNow();
  }

  private boolean accept() throws IOException {
    while (!listener.isClosed()) {
      Link link = new Link(listener.accept());
      links.add(link);
      link.hung |= hanging;
      threads.execute(refusing ? link::close : link::run);
    }
    return true;
  }

  private final class Link {
    final Socket client;
    final Socket server = new Socket();
    volatile boolean hung;

    Link(Socket client) {
      this.client = client;
    }

    void run() {
      try {
        server.connect(new InetSocketAddress(HOST, serverPort.getAsInt()));
        server.setTcpNoDelay(true);
        client.setTcpNoDelay(true);
      } catch (IOException serverIsDown) {
        close();
        return;
      }
      threads.execute(() -> pump(server, client));
      pump(client, server);
    }

    void close() {
      links.remove(this);
      closeSocket(client);
      closeSocket(server);
    }

    private void pump(Socket from, Socket to) {
      byte[] buffer = new byte[4096];
      try {
        InputStream in = from.getInputStream();
        for (int n = in.read(buffer); n > 0; n = in.read(buffer)) {
          if (from == server && Instant.now().isBefore(throttledUntil)) {
            BoundedWaits.pause(Duration.ofNanos(n * nanosPerByte));
          }
          if (!hung) {
            to.getOutputStream().write(buffer, 0, n);
          }
        }
      } catch (IOException reset) {
        onClosed(from, to);
        return;
      }
      onClosed(from, to);
    }

    private void onClosed(Socket end, Socket otherEnd) {
      closeSocket(end);
      if (!hung || otherEnd.isClosed()) {
        close();
      }
    }

    private static void closeSocket(Socket socket) {
      try {
        socket.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
