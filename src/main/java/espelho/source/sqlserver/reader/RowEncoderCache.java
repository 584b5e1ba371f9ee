package espelho.source.sqlserver.reader;

import espelho.encode.DeadLetterFactory;
import espelho.encode.RowEncoder;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Caches one encoder for each table, so that it warns about a dropped field only once. */
public final class RowEncoderCache {
  private final ZoneId zone;
  private final Map<TableName, RowEncoder> byTable = new HashMap<>();

  public RowEncoderCache(ZoneId zone) {
    this.zone = zone;
  }

  @Nullable DeadLetterFactory deadLettersOf(TableBinding binding) {
    return binding.usesDeadLetters() ? new DeadLetterFactory(binding, zone) : null;
  }

  RowEncoder of(TableBinding binding) {
    return byTable.computeIfAbsent(binding.source(), table -> RowEncoder.of(binding, zone));
  }
}
