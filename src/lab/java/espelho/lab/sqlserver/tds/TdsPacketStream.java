package espelho.lab.sqlserver.tds;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Splits outgoing messages into TDS packets, and reassembles incoming ones. */
final class TdsPacketStream {
  private static final int HEADER = 8;
  private static final int TABULAR_RESULT = 4;
  private static final int END_OF_MESSAGE = 1;
  private static final int IGNORE = 2;

  /** {@code withdrawn} is set when the client cancelled the request while sending it. */
  record Message(int type, ByteBuffer body, boolean cancelled) {}

  private final InputStream in;
  private final OutputStream out;
  private final TdsBuffer pending = new TdsBuffer();
  private byte[] packet = new byte[4096];
  private int packetNumber;

  TdsPacketStream(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    in = new BufferedInputStream(socket.getInputStream());
    out = socket.getOutputStream();
  }

  Message read() throws IOException {
    TdsBuffer body = new TdsBuffer();
    while (true) {
      ByteBuffer header = ByteBuffer.wrap(readFully(HEADER));
      body.raw(readFully(Short.toUnsignedInt(header.getShort(2)) - HEADER));
      if ((header.get(1) & END_OF_MESSAGE) != 0) {
        return new Message(
            header.get(0),
            ByteBuffer.wrap(body.toArray()).order(ByteOrder.LITTLE_ENDIAN),
            (header.get(1) & IGNORE) != 0);
      }
    }
  }

  /** Where the response is written. */
  TdsBuffer out() {
    return pending;
  }

  void packetSize(int size) {
    packet = new byte[size];
  }

  /**
   * Sends the full packets; returns whether the client has meanwhile sent an attention (cancel).
   */
  boolean sendFull() throws IOException {
    int room = packet.length - HEADER;
    int sent = 0;
    for (; pending.size() - sent > room; sent += room) {
      send(sent, room, 0);
    }
    if (sent == 0) {
      return false;
    }
    pending.discard(sent);
    return in.available() > 0;
  }

  void endMessage() throws IOException {
    sendFull();
    send(0, pending.size(), END_OF_MESSAGE);
    pending.discard(pending.size());
    packetNumber = 0;
  }

  private void send(int from, int length, int status) throws IOException {
    ByteBuffer.wrap(packet)
        .put((byte) TABULAR_RESULT)
        .put((byte) status)
        .putShort((short) (HEADER + length))
        .putShort((short) 0)
        .put((byte) ++packetNumber);
    pending.copyTo(from, packet, HEADER, length);
    out.write(packet, 0, HEADER + length);
  }

  private byte[] readFully(int length) throws IOException {
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) {
      throw new EOFException();
    }
    return bytes;
  }
}
