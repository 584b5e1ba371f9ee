package espelho.config.yaml;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** Reads a file as editors save it, and gives its lines without what nobody can see. */
final class FileText {
  static final int MAX_BYTES = 4 << 20;

  private FileText() {}

  static Optional<List<String>> lines(Path file, FileProblems problems) {
    return bytes(file, problems)
        .flatMap(bytes -> decode(bytes, problems))
        .map(text -> text.lines().map(FileText::withoutTrailingBlanks).toList());
  }

  private static Optional<byte[]> bytes(Path file, FileProblems problems) {
    if (Files.isDirectory(file)) {
      problems.problem(
          FileProblems.NO_LINE, "this is a directory.", "Name the pipeline file itself.");
      return Optional.empty();
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length <= MAX_BYTES) {
        return Optional.of(bytes);
      }
      problems.problem(
          FileProblems.NO_LINE,
          "the file is over the limit of " + (MAX_BYTES >> 20) + " MiB.",
          "Check that it is the pipeline file.");
    } catch (NoSuchFileException e) {
      problems.problem(FileProblems.NO_LINE, "there is no such file.", "Check the path.");
    } catch (IOException e) {
      problems.problem(
          FileProblems.NO_LINE, "the file cannot be read.", "Check its path and its permissions.");
    }
    return Optional.empty();
  }

  private static Optional<String> decode(byte[] bytes, FileProblems problems) {
    String start = HexFormat.of().formatHex(bytes, 0, Math.min(2, bytes.length));
    Charset charset = start.matches("fffe|feff") ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
    CharBuffer decoded = CharBuffer.allocate(bytes.length);
    boolean failed = charset.newDecoder().decode(ByteBuffer.wrap(bytes), decoded, true).isError();
    String text = decoded.flip().toString();
    if (failed || text.indexOf('\0') >= 0) {
      String before = text.substring(0, failed ? text.length() : text.indexOf('\0'));
      problems.problem(
          (int) (before + ".").lines().count(),
          "the file is in an encoding other than UTF-8, such as Latin-1 or Windows-1252.",
          "Save it as UTF-8.");
      return Optional.empty();
    }
    return Optional.of(text.startsWith("\ufeff") ? text.substring(1) : text);
  }

  private static String withoutTrailingBlanks(String line) {
    int end = line.length();
    while (end > 0
        && (line.charAt(end - 1) == '\t' || Character.isSpaceChar(line.charAt(end - 1)))) {
      end--;
    }
    return line.substring(0, end);
  }
}
