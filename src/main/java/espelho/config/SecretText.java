package espelho.config;

import espelho.model.EspelhoException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Text that may refer to secrets as {@code ${env:NAME}} or {@code ${file:PATH}}. It is serialized
 * as written, and resolved only in the process that uses it.
 */
public final class SecretText implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final Pattern REFERENCE = Pattern.compile("\\$\\{(env|file):([^}]+)}");
  private static final Pattern ANY_REFERENCE = Pattern.compile("\\$\\{(?:[^{}]*+}|(?i:env|file):)");
  private static final Pattern WELL_FORMED =
      Pattern.compile("\\$\\{(env:[\\w.-]+|file:[^\\s\\p{Cc}][^\\p{Cc}]*)}");
  private static final int MAX_FILE_BYTES = 1 << 20;

  private final String written;

  /** Serialized too, so that a job's tasks know that the start-up checks could log in. */
  private volatile boolean accepted;

  public SecretText(String written) {
    this.written = written;
  }

  public String written() {
    return written;
  }

  boolean readsFile() {
    return REFERENCE.matcher(written).results().anyMatch(found -> found.group(1).equals("file"));
  }

  /** Whether a login with this setting has worked. See {@link SecretRotation}. */
  boolean wasAccepted() {
    return accepted;
  }

  void markAccepted() {
    accepted = true;
  }

  public boolean isWrittenInPlace() {
    return !written.isEmpty() && !REFERENCE.matcher(written).find();
  }

  /** Detects forms such as {@code ${NAME}} or {@code ${ENV:NAME}}, which would stay literal. */
  public boolean hasMalformedReference() {
    return ANY_REFERENCE
        .matcher(written)
        .results()
        .anyMatch(found -> !WELL_FORMED.matcher(found.group()).matches());
  }

  public String resolve() {
    return REFERENCE
        .matcher(written)
        .replaceAll(found -> Matcher.quoteReplacement(read(found.group(1), found.group(2))));
  }

  private static String read(String kind, String name) {
    if (kind.equals("env")) {
      String value = System.getenv(name);
      if (value == null) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "The environment variable " + name + " is not set. Set it wherever the job runs.");
      }
      return value;
    }
    try (InputStream in = Files.newInputStream(Path.of(name))) {
      byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      if (bytes.length > MAX_FILE_BYTES) {
        throw new IOException("The file is too large.");
      }
      String text = StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
      return text.replaceAll("\\A\\ufeff|[\\r\\n]++\\z", "");
    } catch (IOException | InvalidPathException e) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The secret file "
              + name
              + " cannot be read. Make it readable wherever the job runs, as UTF-8 text of at most 1 MiB.",
          e);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof SecretText text && written.equals(text.written);
  }

  @Override
  public int hashCode() {
    return written.hashCode();
  }

  /** Redacted, since a password may have been written in place. */
  @Override
  public String toString() {
    return "***";
  }
}
