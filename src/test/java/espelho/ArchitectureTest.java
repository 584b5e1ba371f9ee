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
    "model..,            ''",
    "config..,           model",
    "encode..,           model",
    "fold..,             model",
    "commit..,           model fold",
    "postgres..,         model config encode fold commit state",
    "source,             model",
    "source.kafka..,     model config encode source",
    "source.sqlserver.., model config encode source",
    "publish..,          model config encode commit operator source.kafka source.sqlserver.server",
    "tools..,            model config encode fold commit postgres source.. extract..",
    "state..,            model fold commit",
    "operator..,         model fold commit state",
    "extract..,          model config encode commit postgres source source.sqlserver.. extract..",
    "extract.origin,     model config postgres source.sqlserver..",
    "extract.flow,       model config encode postgres extract.origin",
    "extract.plan,       model config postgres source extract.origin extract.flow",
    "extract.store,      model config postgres extract.origin extract.flow extract.plan"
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
  void theModelTheFoldAndTheProtocolKnowNeitherFlinkNorJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage("espelho.model..", "espelho.fold..", "espelho.commit..")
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
