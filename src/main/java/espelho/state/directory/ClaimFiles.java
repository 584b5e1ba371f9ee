package espelho.state.directory;

import static espelho.state.json.JsonFields.text;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TargetWalPosition;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.state.json.JsonFields;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.core.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The {@link ClaimStore} in {@code state_dir}, for all pipelines that share it. Each pipeline
 * writes only in its own folder, and numbers a claim above all that it can see, so the highest is
 * the latest.
 */
final class ClaimFiles implements ClaimStore {
  private static final int VERSION = 1;

  private static final Logger LOG = LoggerFactory.getLogger(ClaimFiles.class);
  private static final Pattern PIPELINE_NAME = Pattern.compile("[A-Za-z0-9_-]+");

  /**
   * A write keeps the other tables' claims, and a job's refreshes claim their tables side by side.
   */
  private static final Object WRITING = new Object();

  private record Entry(String database, long number, TableClaim claim) {}

  private final Path root;
  private final TargetWalPosition server;
  private final String database;

  /** {@code root} is the pipeline's own folder. */
  ClaimFiles(Path root, TargetWalPosition server) {
    this.root = root;
    this.server = server;
    database = server.systemId() + "/" + server.database();
  }

  @Override
  public List<TableClaim> read() {
    Map<TableName, Entry> latest = new TreeMap<>();
    visible()
        .sorted(Comparator.comparingLong(Entry::number))
        .forEach(entry -> latest.merge(entry.claim.target(), entry, this::prevailing));
    return latest.values().stream().map(Entry::claim).toList();
  }

  /**
   * Without the system identifier, claims on several servers are visible. Their numbers cannot be
   * compared, so another pipeline's claim on another server never lifts a seal.
   */
  private Entry prevailing(Entry earlier, Entry later) {
    boolean unrelated =
        !server.isIdentified()
            && !earlier.claim.pipeline().equals(later.claim.pipeline())
            && !earlier.database.equals(later.database)
            && !earlier.database.equals(database)
            && !later.database.equals(database);
    return earlier.claim.sealed() && unrelated ? earlier : later;
  }

  @Override
  public void write(List<TableClaim> claims) {
    synchronized (WRITING) {
      replace(claims);
    }
  }

  private void replace(List<TableClaim> claims) {
    long number = visible().mapToLong(Entry::number).max().orElse(0) + 1;
    Set<TableName> replaced = claims.stream().map(TableClaim::target).collect(Collectors.toSet());
    ObjectNode json = JsonFields.newDocument(VERSION);
    ArrayNode all = json.putArray("claims");
    List<Entry> entries = new ArrayList<>(entriesIn(root));
    entries.removeIf(old -> old.database.equals(database) && replaced.contains(old.claim.target()));
    claims.forEach(claim -> entries.add(new Entry(database, number, claim)));
    for (Entry entry : entries) {
      all.addObject()
          .put("database", entry.database)
          .put("number", entry.number)
          .put("schema", entry.claim.target().schema())
          .put("table", entry.claim.target().name())
          .put("pipeline", entry.claim.pipeline())
          .put("suffix", entry.claim.suffix())
          .put("lineage", entry.claim.lineage())
          .put("sealed", entry.claim.sealed());
    }
    files(root).replace(json);
  }

  /**
   * All pipelines' claims on this database. If this pipeline's last claim on a table is a seal, it
   * counts on any server, so that it survives an upgrade or a restore elsewhere.
   */
  private Stream<Entry> visible() {
    List<Entry> own = entriesIn(root);
    Map<TableName, Entry> last = new TreeMap<>();
    own.forEach(entry -> last.put(entry.claim.target(), entry));
    return Stream.concat(
        own.stream()
            .filter(
                entry ->
                    isOnThisDatabase(entry)
                        || (entry.claim.sealed() && entry.equals(last.get(entry.claim.target())))),
        neighbours().flatMap(ClaimFiles::readableEntriesIn).filter(this::isOnThisDatabase));
  }

  private boolean isOnThisDatabase(Entry entry) {
    int slash = entry.database.indexOf('/');
    return slash >= 0
        && server.mayBeDatabase(
            entry.database.substring(0, slash), entry.database.substring(slash + 1));
  }

  private Stream<Path> neighbours() {
    try {
      return StateFiles.namesIn(root.getParent()).stream()
          .filter(name -> !name.equals(root.getName()) && PIPELINE_NAME.matcher(name).matches())
          .map(name -> new Path(root.getParent(), name));
    } catch (IOException unlistable) {
      if (StateFiles.isOutage(root, unlistable)) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "The other pipelines' claims in %s cannot be listed (%s). Try again once the store answers."
                .formatted(root.getParent(), unlistable.getMessage()),
            unlistable);
      }
      // A bucket policy may allow only the pipeline's own prefix, and then nothing is shared.
      return Stream.empty();
    }
  }

  /** Skips a folder that cannot be read, such as another user's. */
  private static Stream<Entry> readableEntriesIn(Path folder) {
    try {
      return entriesIn(folder).stream();
    } catch (EspelhoException e) {
      if (!e.isTransient() || StateFiles.isOutage(folder, e)) {
        throw e;
      }
      LOG.debug("Passing over the claims in {}.", folder, e);
      return Stream.empty();
    }
  }

  private static List<Entry> entriesIn(Path folder) {
    return files(folder)
        .read(
            json -> {
              JsonFields.checkVersion(json, "The list of claims in " + folder, VERSION);
              return json.required("claims").valueStream().map(ClaimFiles::entry).toList();
            })
        .orElse(List.of());
  }

  private static Entry entry(JsonNode json) {
    return new Entry(
        text(json, "database"),
        JsonFields.number(json, "number"),
        new TableClaim(
            new TableName(text(json, "schema"), text(json, "table")),
            text(json, "pipeline"),
            text(json, "suffix"),
            text(json, "lineage"),
            json.required("sealed").asBoolean(),
            0));
  }

  private static NumberedJsonFiles files(Path folder) {
    return new NumberedJsonFiles(
        new Path(folder, "claims"),
        "The list of claimed tables",
        ". Delete that folder, which also lifts any cutover's seal that only it records.");
  }
}
