package espelho.connector.postgres;

import static org.awaitility.Awaitility.await;

import espelho.lab.postgres.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/** Passes bytes to a loopback port until it is frozen; then it neither reads nor closes. */
final class FreezableProxy implements AutoCloseable {
  private final InetAddress loopback = InetAddress.getByName(PostgresServer.HOST);
  private final ServerSocket listener = new ServerSocket(0, 8, loopback);
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final AtomicLong bytesLeft = new AtomicLong(Long.MAX_VALUE);

  FreezableProxy(int serverPort) throws IOException {
    threads.submit(
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(loopback, serverPort);
            sockets.addAll(List.of(client, server));
            threads.submit(() -> pump(client, server));
            threads.submit(() -> pump(server, client));
          }
        });
  }

  int port() {
    return listener.getLocalPort();
  }

  void freezeAfter(long bytes) {
    bytesLeft.set(bytes);
  }

  void awaitFrozen() {
    await().pollInterval(Duration.ofMillis(20)).until(() -> bytesLeft.get() < 0);
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
    threads.shutdown();
  }

  private boolean pump(Socket from, Socket to) throws IOException {
    byte[] buffer = new byte[8192];
    to.setTcpNoDelay(true);
    for (int n = from.getInputStream().read(buffer);
        n > 0;
        n = from.getInputStream().read(buffer)) {
      if (bytesLeft.addAndGet(-n) < 0) {
        return false;
      }
      to.getOutputStream().write(buffer, 0, n);
    }
    to.close();
    return true;
  }
}
