package espelho.flink.operator;

import java.util.function.Supplier;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.SimpleAccumulator;
import org.jspecify.annotations.Nullable;

/**
 * An accumulator that carries text to Flink's web UI. The text is worked out whenever a heartbeat
 * serializes it, so it stays current while the task is stuck.
 */
public final class StatusText implements SimpleAccumulator<String> {

  private static final long serialVersionUID = 1L;

  private final transient @Nullable Supplier<String> live;
  private String text;

  public StatusText(Supplier<String> live) {
    this.live = live;
    text = "";
  }

  private StatusText(String text) {
    live = null;
    this.text = text;
  }

  @Override
  public String getLocalValue() {
    return live == null ? text : live.get();
  }

  @Override
  public void add(String value) {
    text = value;
  }

  @Override
  public void resetLocal() {
    text = "";
  }

  @Override
  public void merge(Accumulator<String, String> other) {
    text = other.getLocalValue();
  }

  @Override
  public StatusText clone() {
    return new StatusText(getLocalValue());
  }

  private Object writeReplace() {
    return clone();
  }
}
