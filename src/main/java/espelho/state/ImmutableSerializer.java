package espelho.state;

import espelho.model.EspelhoException;
import java.io.IOException;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/** Base class for serializers of immutable values, which Flink need not copy. */
public abstract class ImmutableSerializer<T> extends TypeSerializerSingleton<T> {

  private static final long serialVersionUID = 1L;

  /** Fails on a format written by a later release, which this one would misread. */
  public static void checkVersion(String what, int found, int known) {
    if (found > known) {
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "%s has format version %s, and this release reads up to version %s. Run the release that wrote it, or a later one."
              .formatted(what, found, known));
    }
  }

  @Override
  public final boolean isImmutableType() {
    return true;
  }

  @Override
  public final @Nullable T createInstance() {
    return null;
  }

  @Override
  public final T copy(T from) {
    return from;
  }

  @Override
  public final T copy(T from, T reuse) {
    return from;
  }

  @Override
  public final void copy(DataInputView source, DataOutputView target) throws IOException {
    serialize(deserialize(source), target);
  }

  @Override
  public final int getLength() {
    return -1;
  }

  @Override
  public final T deserialize(T reuse, DataInputView source) throws IOException {
    return deserialize(source);
  }
}
