package espelho;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameStartingWith;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.InstanceofCheck;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import espelho.config.SourceSettings;
import espelho.config.TargetSettings;
import espelho.model.TableName;
import espelho.source.kafka.MessageTransform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the job jar's classes to the section "Packages" of docs/design.md. */
class ArchitectureTest {

  private static final JavaClasses JOB =
      new ClassFileImporter()
          .importUrl(TableName.class.getProtectionDomain().getCodeSource().getLocation());

  /** Internal by package or annotation, but part of the signatures of Flink's public API. */
  private static final Set<String> IN_PUBLIC_SIGNATURES =
      Set.of(
          "StreamRecord",
          "StreamingRuntimeContext",
          "CheckpointOptions",
          "CheckpointStreamFactory",
          "FutureCompletingBlockingQueue");

  /** Stateless helpers that are annotated as internal. A change to one fails the compilation. */
  private static final Set<String> PLAIN_HELPERS =
      Set.of("ExceptionUtils", "InstantiationUtil", "TypeSerializerSingleton");

  /** A row of the design's table, as ArchUnit's package patterns. */
  record Layer(List<String> packages, List<String> mayUse) {}

  static Stream<Layer> layers() throws IOException {
    return Files.readAllLines(Path.of("docs/design.md")).stream()
        .dropWhile(line -> !line.equals("## Packages"))
        .dropWhile(line -> !line.startsWith("| `"))
        .takeWhile(line -> line.startsWith("| `"))
        .map(line -> line.split("\\|"))
        .map(cells -> new Layer(packagesIn(cells[1]), packagesIn(cells[3])));
  }

  private static List<String> packagesIn(String cell) {
    return Pattern.compile("`([a-z.]+)`")
        .matcher(cell)
        .results()
        .map(name -> "espelho." + name.group(1) + "..")
        .toList();
  }

  @ParameterizedTest
  @MethodSource("layers")
  void aPackageUsesOnlyWhatTheDesignAllows(Layer layer) {
    for (String subject : layer.packages()) {
      String[] allowed =
          Stream.concat(layer.mayUse().stream(), Stream.of(subject, "espelho.model"))
              .toArray(String[]::new);
      noClasses()
          .that()
          .resideInAPackage(subject)
          .should()
          .dependOnClassesThat(resideInAPackage("espelho..").and(resideOutsideOfPackages(allowed)))
          .check(JOB);
    }
  }

  @Test
  void theDesignListsEveryPackage() throws IOException {
    classes()
        .should()
        .resideInAnyPackage(layers().flatMap(row -> row.packages().stream()).toArray(String[]::new))
        .check(JOB);
  }

  @Test
  void packagesHaveNoCycles() {
    slices()
        .matching("espelho.(**)")
        .should()
        .beFreeOfCycles()
        // It is public, so it cannot move down to the formats that use it.
        .ignoreDependency(alwaysTrue(), nameStartingWith(MessageTransform.class.getName()))
        .check(JOB);
  }

  @Test
  void theModelTheBufferAndTheProtocolKnowNeitherFlinkNorJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage("espelho.model..", "espelho.buffer..", "espelho.commit..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache..", "java.sql..", "org.postgresql..", "com.fasterxml..")
        .check(JOB);
  }

  @Test
  void theCommandsTouchNoDatabaseAndNoBroker() {
    noClasses()
        .that()
        .resideInAPackage("espelho.cli..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("java.sql..", "org.apache.kafka..", "espelho.connector.*.session")
        .check(JOB);
  }

  @Test
  void nothingBranchesOnTheClassOfASourcesOrTargetsSettings() {
    assertThat(
            JOB.stream()
                .flatMap(type -> type.getInstanceofChecks().stream())
                .filter(
                    check ->
                        check.getRawType().isAssignableTo(SourceSettings.class)
                            || check.getRawType().isAssignableTo(TargetSettings.class))
                .map(InstanceofCheck::getOwner))
        .isEmpty();
  }

  @Test
  void onlyTheCompatPackagesUseInternalApis() {
    noClasses()
        .that()
        .resideOutsideOfPackages("espelho.flink.compat", "espelho.source.sqlserver.cdc")
        .should()
        .dependOnClassesThat(describe("are internal", ArchitectureTest::isInternal))
        .check(JOB);
  }

  private static boolean isInternal(JavaClass type) {
    String annotations = "org.apache.flink.annotation.";
    if (type.isAnnotatedWith(annotations + "Public")
        || type.isAnnotatedWith(annotations + "PublicEvolving")
        || IN_PUBLIC_SIGNATURES.contains(type.getSimpleName())
        || PLAIN_HELPERS.contains(type.getSimpleName())) {
      return false;
    }
    return type.isAnnotatedWith(annotations + "Internal")
        || resideInAnyPackage(
                "org.apache.flink.runtime..",
                "org.apache.flink.client..",
                "org.apache.flink.shaded..",
                "org.apache.flink.streaming.runtime..",
                "org.apache.kafka..internals..")
            .test(type);
  }

  @Test
  void theJobShadowsNoLibraryClassAndHoldsNothingOfTheLab() {
    classes()
        .should()
        .resideInAPackage("espelho..")
        .andShould()
        .resideOutsideOfPackage("espelho.lab..")
        .check(JOB);
  }
}
