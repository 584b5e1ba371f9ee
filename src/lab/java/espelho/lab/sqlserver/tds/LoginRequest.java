package espelho.lab.sqlserver.tds;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** What the stand-in needs from a LOGIN7 message. */
record LoginRequest(String user, String password, String database, int packetSize) {
  static LoginRequest read(ByteBuffer message) {
    byte[] password = field(message, 44);
    for (int i = 0; i < password.length; i++) {
      int unmasked = (password[i] ^ 0xA5) & 0xFF;
      password[i] = (byte) ((unmasked << 4) | (unmasked >> 4));
    }
    String database = text(field(message, 68));
    int packetSize = message.getInt(8);
    return new LoginRequest(
        text(field(message, 40)),
        text(password),
        database.isEmpty() ? "master" : database,
        packetSize == 0 ? 4096 : packetSize);
  }

  private static byte[] field(ByteBuffer message, int at) {
    byte[] bytes = new byte[2 * message.getShort(at + 2)];
    message.get(message.getShort(at), bytes);
    return bytes;
  }

  private static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_16LE);
  }
}
