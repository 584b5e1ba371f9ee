package espelho.connector.postgres;

import java.io.StringWriter;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.logging.log4j.core.config.Configurator;

/** Collects what a package logs at INFO and above, until it is closed. */
public final class LogCapture implements AutoCloseable {
  private final StringWriter lines = new StringWriter();
  private final Appender appender =
      WriterAppender.newBuilder().setName("capture").setTarget(lines).build();
  private final Logger logger;
  private final Level level;

  public LogCapture(String name) {
    logger = (Logger) LogManager.getLogger(name);
    level = logger.getLevel();
    Configurator.setLevel(name, Level.INFO);
    appender.start();
    logger.addAppender(appender);
    logger.setAdditive(false);
  }

  public String text() {
    return lines.toString();
  }

  @Override
  public void close() {
    logger.removeAppender(appender);
    logger.setAdditive(true);
    Configurator.setLevel(logger.getName(), level);
  }
}
