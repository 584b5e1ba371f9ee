package espelho.connector.postgres.session;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import javax.net.SocketFactory;

/** Creates the driver's sockets in an {@link AbortableSocket}. Instantiated by class name. */
public final class AbortableSocketFactory extends SocketFactory {
  private static final ThreadLocal<AbortableSocket> CONNECTING = new ThreadLocal<>();

  private final AbortableSocket socket = requireNonNull(CONNECTING.get());

  static Connection connect(AbortableSocket socket, PostgresSession.Work<Connection> driver)
      throws SQLException {
    CONNECTING.set(socket);
    try {
      return driver.run();
    } finally {
      CONNECTING.remove();
    }
  }

  @Override
  public Socket createSocket() throws IOException {
    return socket.newSocket();
  }

  @Override
  public Socket createSocket(String host, int port) {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort) {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
    throw unconnectedOnly();
  }

  private static UnsupportedOperationException unconnectedOnly() {
    return new UnsupportedOperationException("The driver connects its sockets itself.");
  }
}
