package espelho.lab.soak;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Searches folders for the {@link HashedKeys} in the clear. Checkpoints are soon deleted, so it
 * runs again and again, and reads only the files that have changed.
 */
final class ClearKeySearch {
  /** The prefix as bytes, one to a character. Either order of UTF-16 has the second form in it. */
  private static final List<String> FORMS =
      List.of(HashedKeys.PREFIX, String.join("\0", HashedKeys.PREFIX.split("")));

  private record Version(Path file, long size, FileTime modified) {}

  private final List<Path> folders;
  private final SoakLog log;
  private Set<Version> searched = Set.of();
  private boolean found;
  private int filesRead;

  ClearKeySearch(List<Path> folders, SoakLog log) {
    this.folders = folders;
    this.log = log;
  }

  /** Reports the first file with a clear key, once. */
  synchronized void run() {
    Set<Version> present = new HashSet<>();
    folders.forEach(folder -> list(folder, present));
    for (Version version : present) {
      if (!found && !searched.contains(version) && holdsClearKey(version.file)) {
        found = true;
        log.problem("A hashed key is in the clear in " + version.file + ".");
      }
    }
    searched = present;
  }

  synchronized int filesRead() {
    return filesRead;
  }

  private boolean holdsClearKey(Path file) {
    try {
      String bytes = Files.readString(file, StandardCharsets.ISO_8859_1);
      filesRead++;
      return FORMS.stream().anyMatch(bytes::contains);
    } catch (NoSuchFileException deleted) {
      return false;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void list(Path folder, Set<Version> versions) {
    try {
      Files.walkFileTree(
          folder,
          new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
              if (attributes.isRegularFile()) {
                versions.add(new Version(file, attributes.size(), attributes.lastModifiedTime()));
              }
              return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException failure)
                throws IOException {
              return failure instanceof NoSuchFileException
                  ? FileVisitResult.CONTINUE
                  : super.visitFileFailed(file, failure);
            }
          });
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
