package espelho;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import espelho.model.TableName;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the table of packages in docs/design.md. */
class ArchitectureTest {

  private static final JavaClasses JOB =
      new ClassFileImporter()
          .importUrl(TableName.class.getProtectionDomain().getCodeSource().getLocation());

  @ParameterizedTest(name = "{0} may use: {1}")
  @CsvSource({
    "model..,      ''",
    "config..,     model",
    "deadletter.., model",
    "encode..,     model deadletter",
    "buffer..,     model deadletter",
    "commit..,     model deadletter",
    "state..,      model commit..",
    "connector..,  model config.. deadletter encode.. buffer commit.. state..",
    "source..,     model config.. deadletter encode.. connector.kafka connector.sqlserver",
    "flink..,      model config.. deadletter buffer commit.. state.. job",
    "sink..,       model config.. encode.. commit.. connector.. flink..",
    "query..,      model config.. encode.. commit.. connector.. source..",
    "ops..,        model config.. encode.. buffer commit.. connector.. source.. query.."
  })
  void aPackageUsesOnlyWhatItMay(String subject, String allowed) {
    Set<String> open =
        Stream.concat(Stream.of(allowed.split(" ")), Stream.of(subject))
            .map(name -> "espelho." + name)
            .collect(Collectors.toSet());
    open.remove("espelho.");
    noClasses()
        .that()
        .resideInAPackage("espelho." + subject)
        .should()
        .dependOnClassesThat(
            JavaClass.Predicates.resideInAPackage("espelho..")
                .and(JavaClass.Predicates.resideOutsideOfPackages(open.toArray(String[]::new))))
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
  void nothingUsesTheCommands() {
    noClasses()
        .that()
        .resideOutsideOfPackage("espelho.cli..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("espelho.cli..")
        .check(JOB);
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
