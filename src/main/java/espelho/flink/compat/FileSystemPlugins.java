package espelho.flink.compat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.flink.configuration.ConfigConstants;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;

/** Loads Flink's file system plugins, as a cluster's processes do when they start. */
public final class FileSystemPlugins {

  /** Held here, since the level of a logger that nothing refers to is forgotten. */
  private static final Logger AWS_LOG = Logger.getLogger("com.amazonaws");

  private FileSystemPlugins() {}

  /**
   * Takes the plugins from {@code FLINK_PLUGINS_DIR}, and their settings from the Flink
   * configuration in {@code FLINK_CONF_DIR}, or else from the one that ships with Espelho.
   */
  public static void load() {
    // Outside a cluster it writes to the terminal, and warns of a missing list of MIME types.
    AWS_LOG.setLevel(Level.SEVERE);
    String shipped = Path.of(System.getProperty("espelho.root", ""), "flink-conf").toString();
    String named = System.getenv(ConfigConstants.ENV_FLINK_CONF_DIR);
    Configuration settings =
        named == null && !Files.isDirectory(Path.of(shipped))
            ? new Configuration()
            : GlobalConfiguration.loadConfiguration(Objects.requireNonNullElse(named, shipped));
    // With the plugin's own limits, a command says nothing for four minutes if the store is down.
    for (String retries : List.of("s3.max-error-retries", "s3.max-client-retries")) {
      if (!settings.containsKey(retries) && !settings.containsKey("presto." + retries)) {
        settings.setString("presto." + retries, "3");
      }
    }
    FileSystem.initialize(settings, PluginUtils.createPluginManagerFromRootFolder(settings));
  }
}
