package espelho.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.net.URLEncoder;

/** A table's schema and name, case-sensitive and unquoted. */
public record TableName(String schema, String name) implements Serializable, Comparable<TableName> {

  @Override
  public int compareTo(TableName other) {
    int bySchema = schema.compareTo(other.schema);
    return bySchema != 0 ? bySchema : name.compareTo(other.name);
  }

  /** The stored form, {@code schema/name}, escaped since names may contain dots and slashes. */
  public String urlEncoded() {
    return URLEncoder.encode(schema, UTF_8) + "/" + URLEncoder.encode(name, UTF_8);
  }

  @Override
  public String toString() {
    return schema + "." + name;
  }
}
