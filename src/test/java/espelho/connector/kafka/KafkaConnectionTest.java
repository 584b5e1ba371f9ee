package espelho.connector.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import espelho.config.SecretText;
import espelho.lab.PortAllocator;
import espelho.model.EspelhoException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.kafka.common.security.authenticator.SaslClientCallbackHandler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KafkaConnectionTest {
  private static final String HANDLER = "sasl.client.callback.handler.class";
  private static final String PLAIN_LOGIN =
      "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"u\" password=\"secret\";";

  /** Like a login module's handler, it cannot be loaded without Kafka's client. */
  public static final class Handler extends SaslClientCallbackHandler {}

  @ParameterizedTest
  @CsvSource({
    "sasl.jaas.config, absent.LoginModule required token=\"secret\";, sasl.jaas.config",
    "sasl.client.callback.handler.class, absent.secret, sasl.client.callback.handler.class",
    "sasl.login.callback.handler.class, absent.secret, sasl.login.callback.handler.class",
    "metric.reporters, absent.secret, a property"
  })
  void aMissingClassIsToldWhereItsJarGoes(String property, String value, String named) {
    assertThat(refusal(property, value))
        .contains("the class that " + named + " names", "extra jars", "running.md#extra-jars");
  }

  @Test
  void aJarThatCannotSeeKafkasClientIsToldToJoinIt() throws Exception {
    URL[] jar = {Handler.class.getProtectionDomain().getCodeSource().getLocation()};
    try (URLClassLoader flinkLib = new URLClassLoader(jar, ClassLoader.getPlatformClassLoader());
        TemporaryClassLoaderContext job = TemporaryClassLoaderContext.of(jobLoader(flinkLib))) {
      assertThat(refusal(HANDLER, Handler.class.getName()))
          .contains(SaslClientCallbackHandler.class.getName(), "same class path as espelho.jar");
    }
  }

  @Test
  void connectionsAreRenewedBeforeAzureDropsThemUnlessTheUserSaysOtherwise() {
    Properties resolved = connection("metadata.max.age.ms", "1000").open(same -> same);

    assertThat(resolved)
        .containsEntry("connections.max.idle.ms", "180000")
        .containsEntry("metadata.max.age.ms", "1000");
  }

  /** As on a cluster: the job's loader has Kafka's client, and only its parent has the handler. */
  private static ClassLoader jobLoader(ClassLoader flinkLib) {
    return new ClassLoader(KafkaConnectionTest.class.getClassLoader()) {
      @Override
      protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        return name.equals(Handler.class.getName())
            ? flinkLib.loadClass(name)
            : super.loadClass(name, resolve);
      }
    };
  }

  private static String refusal(String property, String value) {
    KafkaConnection brokers = connection(property, value);
    EspelhoException failure =
        catchThrowableOfType(EspelhoException.class, () -> brokers.open(brokers::admin).close());
    assertThat(failure).hasNoCause().hasMessageNotContaining("secret");
    assertThat(failure.kind()).isEqualTo(EspelhoException.Kind.MISCONFIGURED);
    return failure.getMessage();
  }

  private static KafkaConnection connection(String property, String value) {
    Map<String, SecretText> properties = new HashMap<>();
    properties.put("security.protocol", new SecretText("SASL_PLAINTEXT"));
    properties.put("sasl.mechanism", new SecretText("PLAIN"));
    properties.put("sasl.jaas.config", new SecretText(PLAIN_LOGIN));
    properties.put(property, new SecretText(value));
    return new KafkaConnection("source", "127.0.0.1:" + PortAllocator.free(), properties);
  }
}
