package espelho.flink.compat;

import java.lang.reflect.Proxy;
import org.apache.flink.api.connector.source.SourceReaderContext;

/**
 * Lets flink-connector-jdbc's split reader run outside a source operator. Its constructor demands a
 * context, which it then never calls.
 */
public final class AbsentReaderContext {
  private AbsentReaderContext() {}

  public static SourceReaderContext create() {
    return (SourceReaderContext)
        Proxy.newProxyInstance(
            AbsentReaderContext.class.getClassLoader(),
            new Class<?>[] {SourceReaderContext.class},
            (context, method, arguments) -> {
              throw new IllegalStateException(
                  "The split reader asks for " + method.getName() + " outside a source operator.");
            });
  }
}
