package espelho.state.directory;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import espelho.model.EspelhoException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/**
 * Stores a JSON document as files named {@code <epoch>-<number>.json}, of which the highest
 * complete one counts. No file is changed or renamed, so it works on object stores too, and a
 * writer of an earlier epoch cannot hide its successor's document.
 */
final class NumberedJsonFiles {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Pattern NAME = Pattern.compile("(\\d{1,18})-(\\d{1,18})\\.json");
  private static final int KEPT_FILES = 3;
  private static final int READ_ATTEMPTS = 10;

  /** The number of the empty file that reserves an epoch. */
  private static final long RESERVATION = 0;

  private record Entry(long epoch, long number) {
    static final Comparator<Entry> ORDER =
        Comparator.comparingLong(Entry::epoch).thenComparingLong(Entry::number);
  }

  private final Path folder;
  private final String subject;
  private final String remedyIfDamaged;
  private final Deque<Entry> kept = new ArrayDeque<>();
  private Entry lastTried = new Entry(0, 0);

  /** {@code subject} names the document at the start of an error message. */
  NumberedJsonFiles(Path folder, String subject, String remedyIfDamaged) {
    this.folder = folder;
    this.subject = subject;
    this.remedyIfDamaged = remedyIfDamaged;
  }

  /** The parser must throw {@link IllegalArgumentException} for a damaged document. */
  <T> Optional<T> read(Function<JsonNode, T> parser) {
    for (int attempt = 1; ; attempt++) {
      try {
        return readNewest().map(parser);
      } catch (FileNotFoundException deletedMeanwhile) {
        if (attempt == READ_ATTEMPTS) {
          throw failure("read", deletedMeanwhile);
        }
      } catch (IOException e) {
        throw failure("read", e);
      } catch (IllegalArgumentException e) {
        throw damaged();
      }
    }
  }

  /** The highest epoch of any file, complete or not; 0 if there is none. */
  long newestEpoch() {
    try {
      return list().stream().findFirst().map(Entry::epoch).orElse(0L);
    } catch (IOException e) {
      throw failure("read", e);
    }
  }

  void reserve(long epoch) {
    try {
      create(new Entry(epoch, RESERVATION), new byte[0]);
    } catch (IOException e) {
      throw failure("written", e);
    }
  }

  /** Writes under a new epoch, for a document that is rarely written and has no lasting writer. */
  void replace(JsonNode document) {
    write(newestEpoch() + 1, document);
  }

  void write(long epoch, JsonNode document) {
    try {
      if (epoch != lastTried.epoch) {
        List<Entry> found = list();
        lastTried =
            found.stream()
                .filter(entry -> entry.epoch == epoch)
                .findFirst()
                .orElse(new Entry(epoch, RESERVATION));
        kept.clear();
        found.stream().filter(entry -> entry.epoch <= epoch).forEach(kept::addFirst);
      }
      // A failed write may leave a partial file, whose number cannot be used again.
      lastTried = new Entry(epoch, lastTried.number + 1);
      create(lastTried, JSON.writeValueAsBytes(document));
      kept.addLast(lastTried);
      while (kept.size() > KEPT_FILES || kept.getFirst().number == RESERVATION) {
        StateFiles.delete(path(kept.removeFirst()));
      }
    } catch (IOException e) {
      throw failure("written", e);
    }
  }

  private void create(Entry entry, byte[] bytes) throws IOException {
    StateFiles.write(path(entry), FileSystem.WriteMode.NO_OVERWRITE, bytes);
  }

  private Optional<JsonNode> readNewest() throws IOException {
    List<Entry> entries = list().stream().filter(entry -> entry.number != RESERVATION).toList();
    for (Entry entry : entries) {
      JsonNode json;
      try {
        json = JSON.readTree(StateFiles.read(path(entry)));
      } catch (JsonProcessingException partial) {
        continue;
      }
      if (json.isObject()) {
        return Optional.of(json);
      }
    }
    // No complete file is normal only if the very first write was cut short. That write may be in a
    // later epoch than the first, whose reservation is then still there: nothing is deleted until a
    // write is complete.
    boolean first =
        entries.stream().allMatch(entry -> entry.epoch == 1)
            || list().contains(new Entry(1, RESERVATION));
    if (!first || entries.size() >= KEPT_FILES) {
      throw damaged();
    }
    return Optional.empty();
  }

  /** Newest first. */
  private List<Entry> list() throws IOException {
    return StateFiles.namesIn(folder).stream()
        .map(NAME::matcher)
        .filter(Matcher::matches)
        .map(name -> new Entry(Long.parseLong(name.group(1)), Long.parseLong(name.group(2))))
        .sorted(Entry.ORDER.reversed())
        .toList();
  }

  private Path path(Entry entry) {
    return new Path(folder, entry.epoch + "-" + entry.number + ".json");
  }

  private EspelhoException damaged() {
    return new EspelhoException(
        EspelhoException.Kind.LOST_POSITION,
        subject + " in " + folder + " is damaged" + remedyIfDamaged);
  }

  private EspelhoException failure(String verb, IOException cause) {
    return new EspelhoException(
        EspelhoException.Kind.TRANSIENT,
        "%s in %s cannot be %s (%s). Make state_dir readable and writable wherever the job runs."
            .formatted(subject, folder, verb, cause.getMessage()),
        cause);
  }
}
