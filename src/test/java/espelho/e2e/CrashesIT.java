package espelho.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.source.kafka.MessageTransform;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** However the process goes down, its status is that of a failure. */
class CrashesIT extends KafkaFixture {
  @ParameterizedTest
  @CsvSource({
    "heap,    OutOfMemoryError",
    "thread,  StackOverflowError",
    "task,    StackOverflowError",
    "command, StackOverflowError",
    "flink,   fatal error"
  })
  void aCrashEndsWithStatusOne(String way, String saying) throws Exception {
    topic.send(book("c", 1, "Iracema"));
    pipeline
        .source("format", "custom")
        .source(
            "transform",
            Map.of("plugin", "crashing", "jar", pluginJar(), "options", Map.of("by", way)));

    String flags = "-Xmx256m -XX:ErrorFile=" + folder.resolve("crash.log");
    try (RunningCommand run = RunningCommand.startJar(flags, "run", pipeline.write())) {
      FinishedCommand outcome = run.end();
      assertThat(outcome.status()).as(outcome.output()).isEqualTo(1);
      assertThat(outcome.output()).contains(saying);
    }
  }

  private String pluginJar() throws IOException {
    Path jar = folder.resolve("crashing.jar");
    String entry = CrashingTransform.class.getName().replace('.', '/') + ".class";
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar));
        InputStream code = CrashingTransform.class.getResourceAsStream("/" + entry)) {
      out.putNextEntry(new JarEntry(entry));
      code.transferTo(out);
      out.putNextEntry(new JarEntry("META-INF/services/" + MessageTransform.class.getName()));
      out.write(CrashingTransform.class.getName().getBytes(UTF_8));
    }
    return jar.toString();
  }
}
