package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.KeyRange;
import espelho.model.EspelhoException;
import espelho.model.MaskKey;
import espelho.model.TableShaping;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** A chunk's key range as checkpoints hold it. Its bounds are row values, which may be masked. */
public sealed interface ChunkBounds {

  /**
   * Encrypted if the table has a {@code mask_key}. Otherwise no bound may be of a masked column.
   */
  static ChunkBounds of(KeyRange range, TableShaping shaping) {
    MaskKey key = shaping.key();
    return key == null ? new Clear(range) : Encrypted.of(new Clear(range), key);
  }

  KeyRange open(TableShaping shaping);

  void write(DataOutputStream out) throws IOException;

  /** The range as it is. */
  record Clear(KeyRange range) implements ChunkBounds {
    @Override
    public KeyRange open(TableShaping shaping) {
      return range;
    }

    @Override
    public void write(DataOutputStream out) throws IOException {
      out.writeInt(range.seeks().size());
      for (KeyRange.Seek seek : range.seeks()) {
        out.writeUTF(seek.condition());
        out.writeInt(seek.parameters().size());
        for (String parameter : seek.parameters()) {
          out.writeUTF(parameter);
        }
      }
    }

    static Clear read(DataInputStream in) throws IOException {
      List<KeyRange.Seek> seeks = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        seeks.add(new KeyRange.Seek(in.readUTF(), readParameters(in)));
      }
      return new Clear(new KeyRange(seeks));
    }

    static List<String> readParameters(DataInputStream in) throws IOException {
      List<String> parameters = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        parameters.add(in.readUTF());
      }
      return parameters;
    }
  }

  /** The range under AES-256-GCM, with a key that is derived from {@code mask_key}. */
  record Encrypted(byte[] nonce, byte[] ciphertext) implements ChunkBounds {
    /** No UTF-8 text has these bytes, so no hashed value reveals the key. It never changes. */
    private static final byte[] KEY_LABEL = {(byte) 0xff, 'c', 'h', 'u', 'n', 'k'};

    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;
    private static final SecureRandom RANDOM = new SecureRandom();

    private static Encrypted of(Clear bounds, MaskKey key) {
      byte[] nonce = new byte[NONCE_BYTES];
      RANDOM.nextBytes(nonce);
      ByteArrayOutputStream clear = new ByteArrayOutputStream();
      try {
        bounds.write(new DataOutputStream(clear));
        return new Encrypted(
            nonce, cipher(Cipher.ENCRYPT_MODE, key, nonce).doFinal(clear.toByteArray()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException("Every Java has AES-GCM.", e);
      }
    }

    @Override
    public KeyRange open(TableShaping shaping) {
      MaskKey key = shaping.key();
      if (key == null) {
        throw otherKey();
      }
      try {
        byte[] clear = cipher(Cipher.DECRYPT_MODE, key, nonce).doFinal(ciphertext);
        return Clear.read(new DataInputStream(new ByteArrayInputStream(clear))).range();
      } catch (GeneralSecurityException | IOException e) {
        throw otherKey();
      }
    }

    @Override
    public void write(DataOutputStream out) throws IOException {
      out.write(nonce);
      out.writeInt(ciphertext.length);
      out.write(ciphertext);
    }

    static Encrypted read(DataInputStream in) throws IOException {
      return new Encrypted(in.readNBytes(NONCE_BYTES), in.readNBytes(in.readInt()));
    }

    private static Cipher cipher(int mode, MaskKey key, byte[] nonce)
        throws GeneralSecurityException {
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      cipher.init(
          mode,
          new SecretKeySpec(key.newMac().doFinal(KEY_LABEL), "AES"),
          new GCMParameterSpec(TAG_BITS, nonce));
      return cipher;
    }

    private static EspelhoException otherKey() {
      return new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The restored load was begun under another mask_key. Put that key back, or change group_id_suffix to load afresh.");
    }
  }
}
