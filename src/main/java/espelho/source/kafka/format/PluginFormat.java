package espelho.source.kafka.format;

import espelho.config.KafkaFormat;
import espelho.encode.bytes.BadMessageException;
import espelho.model.EspelhoException;
import espelho.model.SourceEvent;
import espelho.source.kafka.MessageTransform;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads and runs a user's {@link MessageTransform} plugin. */
record PluginFormat(MessageTransform plugin, URLClassLoader loader, MessageTableResolver tables)
    implements MessageFormat {
  static PluginFormat load(KafkaFormat.Plugin settings, MessageTableResolver tables) {
    Map<String, String> options = new LinkedHashMap<>();
    settings.options().forEach((name, value) -> options.put(name, value.resolve()));
    URLClassLoader loader =
        new URLClassLoader(locate(settings.jar()), MessageTransform.class.getClassLoader());
    List<String> names = new ArrayList<>();
    String problem;
    try {
      for (MessageTransform candidate : ServiceLoader.load(MessageTransform.class, loader)) {
        if (settings.name().equals(candidate.name())) {
          candidate.configure(Collections.unmodifiableMap(options));
          return new PluginFormat(candidate, loader, tables);
        }
        names.add(candidate.name());
      }
      problem =
          names.isEmpty()
              ? "is not found. Set transform.jar to a jar that lists its class in META-INF/services/%s."
                  .formatted(MessageTransform.class.getName())
              : "is not found. Set transform.plugin to one of " + String.join(", ", names) + ".";
    } catch (ServiceConfigurationError | LinkageError e) {
      problem =
          "cannot be loaded: %s. Build its jar for Java 17, against this release."
              .formatted(e.getMessage());
    } catch (RuntimeException e) {
      problem = "cannot start: " + reason(e) + ". Correct transform.options.";
    }
    release(loader);
    throw new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The transform plugin " + settings.name() + " " + problem);
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    List<MessageTransform.RowChange> changes;
    try {
      changes = List.copyOf(plugin.transform(message));
    } catch (MessageTransform.Refusal e) {
      throw new BadMessageException(
          "the transform plugin " + plugin.name() + " stopped at it: " + reason(e),
          "Correct the plugin or the producer, and run again.");
    } catch (Exception | LinkageError e) {
      throw BadMessageException.bySettings(
          "the transform plugin " + plugin.name() + " failed at it: " + reason(e),
          "Correct the plugin, and run again. If the message is at fault, have the plugin throw a Refusal.");
    }

    List<SourceEvent> events = new ArrayList<>();
    for (MessageTransform.RowChange change : changes) {
      KafkaRowEncoder table = tables.find(change.schema(), change.table()).orElse(null);
      if (table != null) {
        byte[] row = KafkaRowEncoder.rowBytes(change.json());
        events.add(
            table.encodeMessage(change.op(), null, row, message.position(), message.millis()));
      }
    }
    return events;
  }

  @Override
  public void close() {
    release(loader);
  }

  private static URL[] locate(@Nullable String jar) {
    if (jar == null) {
      return new URL[0];
    }
    Path path = Path.of(jar).toAbsolutePath();
    if (!Files.isReadable(path)) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The transform's jar %s cannot be read. Make it readable wherever the job runs."
              .formatted(path));
    }
    try {
      return new URL[] {path.toUri().toURL()};
    } catch (MalformedURLException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String reason(Throwable failure) {
    if (failure instanceof MessageTransform.Refusal) {
      return String.valueOf(failure.getMessage());
    }
    return failure.getClass().getName()
        + Stream.of(failure.getStackTrace())
            .filter(frame -> frame.getModuleName() == null)
            .findFirst()
            .map(frame -> " in " + frame)
            .orElse("");
  }

  private static void release(URLClassLoader loader) {
    try {
      loader.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
