package espelho.lab;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Random;

/**
 * Picks free ports for servers that bind seconds later, or again after a restart. They lie below
 * the ephemeral range, so the system gives none to another socket meanwhile. Each JVM counts up
 * from a random start, which makes collisions between parallel JVMs unlikely.
 */
public final class PortAllocator {
  private static final int FIRST = 10_000;
  private static final int COUNT = 22_000;

  private static int next = new Random().nextInt(COUNT);

  private PortAllocator() {}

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
