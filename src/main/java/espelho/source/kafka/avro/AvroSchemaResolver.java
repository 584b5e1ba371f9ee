package espelho.source.kafka.avro;

import espelho.connector.kafka.SchemaRegistryClient;
import espelho.connector.kafka.SchemaRegistryClient.Reference;
import espelho.connector.kafka.SchemaRegistryClient.StoredSchema;
import espelho.encode.bytes.BadMessageException;
import java.util.HashSet;
import java.util.Set;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;

/**
 * Fetches and parses a schema with those that it refers to. No failure here blames the message: the
 * settings may name the wrong registry.
 */
public record AvroSchemaResolver(SchemaRegistryClient registry) {
  private static final int MAX_REFERENCES = 1000;
  private static final String SAME_REGISTRY =
      "Check that source.schema_registry is the one that the producer uses.";

  public Schema resolve(int id) {
    StoredSchema stored =
        registry
            .byId(id)
            .orElseThrow(() -> refusal(id, "is not in the schema registry", SAME_REGISTRY));
    // A schema is only read with, so its names and defaults need not be valid.
    Schema.Parser parser =
        new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
    try {
      return parse(id, stored, parser, new HashSet<>());
    } catch (AvroRuntimeException | IllegalArgumentException | NullPointerException e) {
      // Avro's parser throws the last for a schema that is just an unknown name.
      String flaw = BadMessageException.printable(String.valueOf(e.getMessage()));
      throw refusal(id, "is not valid Avro (" + flaw + ")", SAME_REGISTRY);
    }
  }

  /** The parser remembers named types, so each reference is parsed once, before its first user. */
  private Schema parse(int id, StoredSchema stored, Schema.Parser parser, Set<Reference> seen) {
    if (!stored.type().equals("AVRO")) {
      throw refusal(
          id,
          "is of the type " + BadMessageException.printable(stored.type()) + ", not Avro",
          "Publish in Avro or in plain JSON, or read the topic with a transform plugin and encoding: json.");
    }
    for (Reference reference : stored.references()) {
      if (seen.size() > MAX_REFERENCES) {
        throw refusal(id, "refers to more than " + MAX_REFERENCES + " others", "Simplify it.");
      } else if (seen.add(reference)) {
        String absent =
            "refers to version %s of %s, which is not in the schema registry"
                .formatted(reference.version(), BadMessageException.printable(reference.subject()));
        StoredSchema referred =
            registry.byReference(reference).orElseThrow(() -> refusal(id, absent, SAME_REGISTRY));
        parse(id, referred, parser, seen);
      }
    }
    return parser.parse(stored.text());
  }

  private static BadMessageException refusal(int id, String flaw, String remedy) {
    return BadMessageException.bySettings("its schema, with the id " + id + ", " + flaw, remedy);
  }
}
