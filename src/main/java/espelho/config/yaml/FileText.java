package espelho.config.yaml;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.nio.CharBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Reads a pipeline file's lines, without a byte order mark, line ends or trailing blanks. */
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

  /** SnakeYAML's reader decodes strictly: UTF-8, or UTF-16 with a byte order mark. */
  private static Optional<String> decode(byte[] bytes, FileProblems problems) {
    CharBuffer decoded = CharBuffer.allocate(bytes.length + 1);
    boolean valid = true;
    try (Reader reader = new UnicodeReader(new ByteArrayInputStream(bytes))) {
      while (reader.read(decoded) >= 0) {}
    } catch (IOException malformed) {
      valid = false;
    }
    // The text ends at the end of the file, at the malformed bytes, or at a NUL in the file.
    String all = new String(decoded.array());
    String text = all.substring(0, all.indexOf('\0'));
    if (valid && text.length() == decoded.position()) {
      // A file converted to UTF-16 by iconv keeps its old byte order mark after the new one.
      return Optional.of(text.startsWith("\ufeff") ? text.substring(1) : text);
    }
    problems.problem(
        (int) (text + ".").lines().count(),
        "the file is in an encoding other than UTF-8, such as Latin-1 or Windows-1252.",
        "Save it as UTF-8.");
    return Optional.empty();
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
