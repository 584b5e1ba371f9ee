package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.encode.bytes.BadMessageException;
import espelho.model.IdentifierNames;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the mapped table that a message names: by exact name, or else ignoring case. */
final class MessageTableResolver {
  /** For a message that gives only a table's name. No schema can have this one. */
  static final String ANY_SCHEMA = "\0";

  private static final Logger LOG = LoggerFactory.getLogger(MessageTableResolver.class);
  private static final int CACHE_SLOTS = 1 << 12;
  private static final int LONGEST_NAME = 1024;

  private record CachedName(byte[] schema, byte[] table, Optional<KafkaRowEncoder> mapped) {}

  private final List<KafkaRowEncoder> tables;
  private final boolean skipUnmapped;
  private final Predicate<KafkaRowEncoder> wanted;
  private final @Nullable CachedName[] byBytes = new CachedName[CACHE_SLOTS];
  private final Map<TableName, Optional<KafkaRowEncoder>> byName = new HashMap<>();
  private final Map<String, Optional<TableName>> byTopic = new HashMap<>();

  /** {@code wanted} tests whether a table should receive the current message. */
  MessageTableResolver(
      List<TableBinding> bindings,
      ZoneId zone,
      boolean skipUnmapped,
      Predicate<KafkaRowEncoder> wanted) {
    this.wanted = wanted;
    tables = bindings.stream().map(binding -> new KafkaRowEncoder(binding, zone)).toList();
    this.skipUnmapped = skipUnmapped;
  }

  /** Empty if the table is skipped. Caches by raw bytes, so as not to decode every name. */
  Optional<KafkaRowEncoder> find(byte[] schema, byte[] table) {
    int slot = (Arrays.hashCode(schema) * 31 + Arrays.hashCode(table)) & (CACHE_SLOTS - 1);
    CachedName known = byBytes[slot];
    if (known == null
        || !Arrays.equals(known.table(), table)
        || !Arrays.equals(known.schema(), schema)) {
      known =
          new CachedName(schema, table, named(new String(schema, UTF_8), new String(table, UTF_8)));
      byBytes[slot] = known;
    }
    return known.mapped().filter(wanted);
  }

  Optional<KafkaRowEncoder> find(String schema, String table) {
    return named(schema, table).filter(wanted);
  }

  private Optional<KafkaRowEncoder> named(String schema, String table) {
    if (schema.length() > LONGEST_NAME || table.length() > LONGEST_NAME) {
      throw BadMessageException.byProducer(
          "it names a table with more than " + LONGEST_NAME + " characters");
    }
    if (byName.size() > CACHE_SLOTS + tables.size()) {
      byName.clear();
    }
    return byName.computeIfAbsent(new TableName(schema, table), this::resolve);
  }

  /** The one mapped table that a topic is named after, if there is one. */
  Optional<TableName> namedByTopic(String topic) {
    if (byTopic.size() > CACHE_SLOTS) {
      byTopic.clear();
    }
    return byTopic.computeIfAbsent(
        topic,
        first -> only(tables.stream().filter(table -> table.matchesTopicName(topic)).toList()));
  }

  boolean isMapped(String schema, String table) {
    TableName name = new TableName(schema, table);
    Optional<KafkaRowEncoder> known = byName.get(name);
    return known != null ? known.isPresent() : !matching(name).isEmpty();
  }

  boolean skipsUnmapped() {
    return skipUnmapped;
  }

  /** The pipeline's only table, if a message for any other would have stopped the job. */
  Optional<TableName> onlyPossibleTable() {
    return skipUnmapped ? Optional.empty() : only(tables);
  }

  private static Optional<TableName> only(List<KafkaRowEncoder> among) {
    return among.size() == 1 ? Optional.of(among.get(0).source()) : Optional.empty();
  }

  private List<KafkaRowEncoder> matching(TableName name) {
    return tables.stream().filter(table -> matches(table.source(), name)).toList();
  }

  private Optional<KafkaRowEncoder> resolve(TableName name) {
    List<KafkaRowEncoder> matching = matching(name);
    List<KafkaRowEncoder> exact =
        matching.stream().filter(table -> table.source().equals(name)).toList();
    List<KafkaRowEncoder> found = exact.isEmpty() ? matching : exact;
    if (found.size() == 1) {
      return Optional.of(found.get(0));
    }
    String printable =
        BadMessageException.printable(
            name.schema().equals(ANY_SCHEMA) ? name.name() : name.toString());
    if (found.size() > 1) {
      throw BadMessageException.bySettings(
          "its table %s could be any of %s"
              .formatted(printable, found.stream().map(KafkaRowEncoder::source).toList()),
          "Spell one of them in tables exactly as the message does.");
    }
    if (!skipUnmapped) {
      throw BadMessageException.bySettings(
          "its table " + printable + " is not mapped",
          "Add it to tables, or set unmapped_tables: skip.");
    }
    LOG.info("Skipping the messages for {}, which is not mapped.", printable);
    return Optional.empty();
  }

  private static boolean matches(TableName written, TableName arrived) {
    return (arrived.schema().equals(ANY_SCHEMA)
            || !IdentifierNames.matching(written.schema(), List.of(arrived), TableName::schema)
                .isEmpty())
        && !IdentifierNames.matching(written.name(), List.of(arrived), TableName::name).isEmpty();
  }
}
