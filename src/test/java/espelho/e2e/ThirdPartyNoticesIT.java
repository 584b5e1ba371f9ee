package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.ProjectPaths;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.postgresql.util.DriverInfo;

/** The built jar's notices, against the classes that are really in it. */
class ThirdPartyNoticesIT {

  private static final Pattern COORDINATES =
      Pattern.compile("\\([\\w.-]+:([\\w.-]+):([\\w.-]+) - ");
  private static final Pattern LEGAL =
      Pattern.compile("(META-INF/)?(LICENSE|NOTICE)(\\.txt|\\.md)?");

  @AutoClose private final ZipFile jar = new ZipFile(ProjectPaths.jar().toFile());

  ThirdPartyNoticesIT() throws IOException {}

  @Test
  void theListNamesEachBundledLibraryAndNoOther() throws IOException {
    String list = text(jar, "META-INF/THIRD-PARTY.txt");
    List<String> listed =
        COORDINATES.matcher(list).results().map(at -> at.group(1) + "-" + at.group(2)).toList();

    assertThat(listed)
        .contains("postgresql-" + DriverInfo.DRIVER_VERSION)
        .containsExactlyInAnyOrderElementsOf(
            bundled().stream().map(ThirdPartyNoticesIT::name).toList());
    assertThat(list).doesNotContain("Unknown license");
  }

  @Test
  void eachLibrarysOwnLicenceAndNoticeAreKeptUnderItsName() throws IOException {
    int kept = 0;
    for (Path library : bundled()) {
      try (ZipFile original = new ZipFile(library.toFile())) {
        for (String file : names(original).stream().filter(LEGAL.asMatchPredicate()).toList()) {
          String copy = "META-INF/third-party/" + name(library) + "-jar/" + file;
          assertThat(text(jar, copy)).isEqualTo(text(original, file));
          kept++;
        }
      }
    }
    assertThat(kept).isPositive();
  }

  @Test
  void noLibrarysLicencePassesForEspelhos() {
    assertThat(names(jar))
        .noneMatch(LEGAL.asMatchPredicate())
        .doesNotContain("META-INF/DEPENDENCIES");
  }

  /** The libraries of the build, of any scope, most of whose files are in the jar. */
  private List<Path> bundled() throws IOException {
    List<Path> bundled = new ArrayList<>();
    String classPath = Files.readString(ProjectPaths.ROOT.resolve("target/lab.classpath"));
    for (String library : classPath.strip().split(File.pathSeparator)) {
      try (ZipFile original = new ZipFile(library)) {
        List<String> files = names(original);
        if (files.stream().filter(file -> jar.getEntry(file) != null).count() * 2 > files.size()
            && files.stream()
                .anyMatch(
                    file -> file.matches(".*(\\.class|pom\\.xml)") && jar.getEntry(file) != null)) {
          bundled.add(Path.of(library));
        }
      }
    }
    return bundled;
  }

  private static String name(Path library) {
    return library.getFileName().toString().replaceAll("\\.jar$", "");
  }

  private static List<String> names(ZipFile zip) {
    return zip.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName).toList();
  }

  private static String text(ZipFile zip, String name) throws IOException {
    ZipEntry entry = zip.getEntry(name);
    assertThat(entry).as(name).isNotNull();
    return new String(zip.getInputStream(entry).readAllBytes(), StandardCharsets.UTF_8);
  }
}
