package espelho.ops.schema.plan;

import java.util.Locale;

/** The kinds of source object that {@code schema} reports on, in the order of its output. */
public enum ObjectKind {
  COMPUTED_COLUMN("computed column", "computed columns"),
  DEFAULT("default", "defaults"),
  IDENTITY("identity", "identities"),
  INDEX("index", "indexes"),
  PRIMARY_KEY("primary key", "primary keys"),
  UNIQUE_CONSTRAINT("unique constraint", "unique constraints"),
  CHECK("check", "checks"),
  NOT_NULL("not-null constraint", "not-null constraints"),
  FOREIGN_KEY("foreign key", "foreign keys"),
  DESCRIPTION("description", "descriptions"),
  SEQUENCE("sequence", "sequences"),
  TABLE("table", "tables"),
  COLUMN("column", "columns"),
  MASKED_COLUMN("masked column", "masked columns"),
  FILTERED_TABLE("filtered table", "filtered tables"),
  VIEW("view", "views"),
  PROCEDURE("procedure", "procedures"),
  FUNCTION("function", "functions"),
  TRIGGER("trigger", "triggers"),
  FULL_TEXT_INDEX("full-text index", "full-text indexes"),
  XML_INDEX("XML index", "XML indexes"),
  SPATIAL_INDEX("spatial index", "spatial indexes"),
  COLUMNSTORE_INDEX("columnstore index", "columnstore indexes"),
  SYNONYM("synonym", "synonyms"),
  RULE("rule", "rules"),
  SECURITY_POLICY("security policy", "security policies"),
  ROW_VERSION("rowversion column", "rowversion columns"),
  TEMPORAL_TABLE("temporal table", "temporal tables"),
  OTHER("other object", "other objects"),
  PADDED_COLUMN("padded column", "padded columns"),
  CASE_INSENSITIVE_COLUMN("case-insensitive column", "case-insensitive columns");

  public final String singular;
  public final String plural;

  ObjectKind(String singular, String plural) {
    this.singular = singular;
    this.plural = plural;
  }

  /** As in "1 index" and "2 indexes". */
  public String count(long number) {
    return String.format(Locale.ROOT, "%,d %s", number, number == 1 ? singular : plural);
  }
}
