package espelho.source.sqlserver.reader;

import static java.util.Objects.requireNonNull;

import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SourceEvent;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A transaction too large for memory, spilled to temporary files and returned in pieces.
 *
 * <p>It is partitioned by key, not by time: a piece has all the images of its keys, so it gives
 * their final state, whatever their order and however often it is replayed. The files live only as
 * long as this object, so their format needs no version.
 */
final class TransactionSpill implements AutoCloseable {
  private static final int FILE_BITS = 6;

  /** The fields that the images of one table and column set share, which are kept in memory. */
  private record Header(
      TableName table, RowShape shape, SourcePosition position, long sourceMillis) {}

  private static final class Part {
    final SpillFile file;
    long images;
    long weight;

    Part() throws IOException {
      file = new SpillFile("espelho-transaction");
    }
  }

  private final long pieceBytes;
  private final Set<TableName> unreducedTables;
  private final TreeMap<Integer, Part> parts = new TreeMap<>();
  private final Map<Header, Integer> headerNumbers = new HashMap<>();
  private final List<Header> headers = new ArrayList<>();
  private int pass;

  TransactionSpill(long pieceBytes, Set<TableName> unreducedTables) {
    this.unreducedTables = unreducedTables;
    this.pieceBytes = pieceBytes;
  }

  void add(ChangeTableRow image) throws IOException {
    Change change = image.change();
    int number = (int) (mixedHash(change.key()) >>> (Long.SIZE - FILE_BITS));
    Part part = parts.get(number);
    if (part == null) {
      part = new Part();
      parts.put(number, part);
    }
    Header header =
        new Header(change.table(), change.shape(), change.position(), change.sourceMillis());
    if (headerNumbers.putIfAbsent(header, headers.size()) == null) {
      headers.add(header);
    }
    DataOutputStream out = part.file.out;
    out.writeInt(requireNonNull(headerNumbers.get(header)));
    out.writeBoolean(image.leaves());
    part.file.writeBytes(change.key().bytes());
    part.file.writeBytes(change.tuple());
    out.writeInt(change.droppedFields());
    out.writeInt(change.removedNuls());
    out.writeLong(image.operationHash());
    out.writeBoolean(image.moved());
    out.writeInt(image.digest().length);
    for (long hash : image.digest()) {
      out.writeLong(hash);
    }
    part.images++;
    part.weight += image.weight();
  }

  boolean hasNext() {
    return !parts.isEmpty();
  }

  /** A file that is itself too large is read several times, each time for some of its keys. */
  List<SourceEvent> next() throws IOException {
    Part part = parts.firstEntry().getValue();
    long passes = part.weight / pieceBytes + 1;
    DataInputStream in = part.file.read();
    NetChanges net = new NetChanges(unreducedTables);
    for (long i = 0; i < part.images; i++) {
      ChangeTableRow image = read(in);
      if (Math.floorMod(mixedHash(image.change().key()) >>> 24, passes) == pass) {
        net.add(image);
      }
    }
    if (++pass == passes) {
      pass = 0;
      parts.pollFirstEntry().getValue().file.close();
    }
    return net.changes();
  }

  @Override
  public void close() throws IOException {
    for (Part part : parts.values()) {
      part.file.close();
    }
  }

  private ChangeTableRow read(DataInputStream in) throws IOException {
    Header header = headers.get(in.readInt());
    Change change =
        new Change(
            header.table(),
            in.readBoolean() ? Op.DELETE : Op.CREATE,
            new RowKey(in.readNBytes(in.readInt())),
            header.shape(),
            in.readNBytes(in.readInt()),
            header.position(),
            header.sourceMillis(),
            in.readInt(),
            in.readInt());
    long step = in.readLong();
    boolean moved = in.readBoolean();
    long[] digest = new long[in.readInt()];
    for (int i = 0; i < digest.length; i++) {
      digest[i] = in.readLong();
    }
    return new ChangeTableRow(change, step, digest, moved);
  }

  private static long mixedHash(RowKey key) {
    return key.hashCode() * 0x9e3779b97f4a7c15L;
  }
}
