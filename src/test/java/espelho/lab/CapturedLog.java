package espelho.lab;

import java.io.StringWriter;
import java.util.List;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;

/** Collects what a package logs in this JVM, from INFO up, until it is closed. */
public final class CapturedLog implements AutoCloseable {
  private final LoggerContext context = LoggerContext.getContext(false);
  private final StringWriter text = new StringWriter();
  private final String name;

  public CapturedLog(String packageName) {
    name = packageName;
    Appender appender = WriterAppender.newBuilder().setName(name).setTarget(text).build();
    appender.start();
    LoggerConfig logger = new LoggerConfig(name, Level.INFO, false);
    logger.addAppender(appender, Level.INFO, null);
    context.getConfiguration().addLogger(name, logger);
    context.updateLoggers();
  }

  public String text() {
    return text.toString();
  }

  public List<String> lines() {
    return text.toString().lines().toList();
  }

  @Override
  public void close() {
    context.getConfiguration().removeLogger(name);
    context.updateLoggers();
  }
}
