package espelho.e2e;

import espelho.model.Op;
import espelho.source.kafka.MessageTransform;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FatalExitExceptionHandler;

/** A plugin that brings its process down in the way that its option {@code by} names. */
public final class CrashingTransform implements MessageTransform {
  private String way = "";

  @Override
  public String name() {
    return "crashing";
  }

  @Override
  public void configure(Map<String, String> options) {
    way = String.valueOf(options.get("by"));
    if (way.equals("command")) {
      throw new StackOverflowError();
    }
  }

  @Override
  public List<RowChange> transform(Message message) {
    Thread failing =
        new Thread(
            () -> {
              throw new StackOverflowError();
            });
    switch (way) {
      case "heap" -> {
        return List.of(new RowChange(Op.DELETE, "lib", "Book", "x".repeat(1 << 30)));
      }
      case "task" -> throw new StackOverflowError();
      case "flink" -> failing.setUncaughtExceptionHandler(FatalExitExceptionHandler.INSTANCE);
      default -> {}
    }
    failing.start();
    return List.of();
  }
}
