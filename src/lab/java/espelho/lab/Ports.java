package espelho.lab;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Random;

/**
 * Ports for servers that bind seconds later, or again after a restart. They lie below the range
 * that the system hands out, so no other socket is given one in the meantime. Each JVM counts up
 * from a random start, which keeps JVMs that run side by side apart.
 */
public final class Ports {
  private static final int FIRST = 10_000;
  private static final int COUNT = 22_000;

  private static int next = new Random().nextInt(COUNT);

  private Ports() {}

  public static synchronized int free() {
    IOException last = null;
    for (int tries = 0; tries < COUNT; tries++) {
      int port = FIRST + next++ % COUNT;
      try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (IOException taken) {
        last = taken;
      }
    }
    throw new IllegalStateException("No port on loopback is free.", last);
  }
}
