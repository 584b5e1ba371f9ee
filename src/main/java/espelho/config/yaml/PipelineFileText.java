package espelho.config.yaml;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** A pipeline file's text, without its byte order mark, and the encoding that it is in. */
record PipelineFileText(String text, Charset charset) {
  static final int MAX_BYTES = 4 << 20;

  static Optional<PipelineFileText> read(Path file, PipelineFileProblems problems) {
    if (Files.isDirectory(file)) {
      return problems.refuse("this is a directory.", "Name the pipeline file itself.");
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      return bytes.length <= MAX_BYTES
          ? decode(bytes, problems)
          : problems.refuse(
              "the file is over the limit of " + (MAX_BYTES >> 20) + " MiB.",
              "Check that it is the pipeline file.");
    } catch (NoSuchFileException e) {
      return problems.refuse("there is no such file.", "Check the path.");
    } catch (IOException e) {
      return problems.refuse("the file cannot be read.", "Check its path and its permissions.");
    }
  }

  /** The lines, without line ends or trailing blanks. */
  List<String> lines() {
    return text.lines().map(PipelineFileText::withoutTrailingBlanks).toList();
  }

  /** SnakeYAML's reader decodes strictly: UTF-8, or UTF-16 with a byte order mark. */
  private static Optional<PipelineFileText> decode(byte[] bytes, PipelineFileProblems problems) {
    CharBuffer decoded = CharBuffer.allocate(bytes.length + 1);
    try (UnicodeReader reader = new UnicodeReader(new ByteArrayInputStream(bytes))) {
      while (reader.read(decoded) >= 0) {}
      // A file converted to UTF-16 by iconv keeps its old byte order mark after the new one.
      String text = decoded.flip().toString().replaceFirst("^\ufeff", "");
      if (!text.contains("\0")) {
        return Optional.of(new PipelineFileText(text, Charset.forName(reader.getEncoding())));
      }
    } catch (IOException malformed) {
      // Reported below: the buffer holds the text up to the malformed bytes, and then NULs.
    }
    String all = new String(decoded.array());
    problems.problem(
        (int) all.substring(0, all.indexOf('\0') + 1).lines().count(),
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
