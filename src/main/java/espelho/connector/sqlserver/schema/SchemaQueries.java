package espelho.connector.sqlserver.schema;

import static espelho.connector.sqlserver.ResultType.BIT;
import static espelho.connector.sqlserver.ResultType.INTEGER;
import static espelho.connector.sqlserver.ResultType.TEXT;

import espelho.connector.sqlserver.CatalogQuery;

/**
 * The SQL of {@link SchemaReader}. It runs on SQL Server 2012, where a later version's property is
 * NULL.
 */
final class SchemaQueries {
  static final CatalogQuery DATABASE =
      CatalogQuery.of(
          "collation and clock offset",
          "SELECT collation_name, DATEPART(TZOFFSET, SYSDATETIMEOFFSET()) FROM sys.databases"
              + " WHERE name = DB_NAME()",
          TEXT,
          INTEGER);

  /**
   * Management Studio marks the objects behind its diagrams with an extended property. Capture's
   * query functions are not documented to be marked as shipped, so they go by their names.
   */
  static final CatalogQuery OBJECTS =
      CatalogQuery.of(
          "user objects",
          "SELECT o.object_id, s.name, o.name, o.type, o.parent_object_id,"
              + " OBJECTPROPERTY(o.object_id, 'TableTemporalType'),"
              + " OBJECTPROPERTY(o.object_id, 'TableIsMemoryOptimized')"
              + " FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id"
              + " WHERE o.is_ms_shipped = 0 AND NOT (s.name = N'cdc' AND o.name LIKE N'fn[_]cdc[_]%')"
              + " AND o.object_id NOT IN (SELECT major_id"
              + " FROM sys.extended_properties WHERE class = 1 AND minor_id = 0"
              + " AND name = N'microsoft_database_tools_support') ORDER BY s.name, o.name",
          INTEGER,
          TEXT,
          TEXT,
          TEXT,
          INTEGER,
          INTEGER,
          INTEGER);

  static final CatalogQuery DDL_TRIGGERS =
      CatalogQuery.of(
          "database triggers",
          "SELECT object_id, name FROM sys.triggers WHERE parent_class = 0 AND is_ms_shipped = 0"
              + " ORDER BY name",
          INTEGER,
          TEXT);

  static final CatalogQuery DEFAULTS =
      CatalogQuery.of(
          "default constraints",
          "SELECT parent_object_id, object_id, name, parent_column_id, definition"
              + " FROM sys.default_constraints ORDER BY parent_object_id, parent_column_id",
          INTEGER,
          INTEGER,
          TEXT,
          INTEGER,
          TEXT);

  static final CatalogQuery BOUND_OBJECTS =
      CatalogQuery.of(
          "bound rules and defaults",
          "SELECT object_id, column_id, rule_object_id, default_object_id FROM sys.columns"
              + " WHERE rule_object_id <> 0 OR default_object_id <> 0 ORDER BY object_id, column_id",
          INTEGER,
          INTEGER,
          INTEGER,
          INTEGER);

  static final CatalogQuery PERIOD_COLUMNS =
      CatalogQuery.of(
          "period columns",
          "SELECT object_id, column_id FROM sys.columns"
              + " WHERE COLUMNPROPERTY(object_id, name, 'GeneratedAlwaysType') > 0",
          INTEGER,
          INTEGER);

  static final CatalogQuery COMPUTED_COLUMNS =
      CatalogQuery.of(
          "computed columns",
          "SELECT object_id, column_id, definition, is_persisted FROM sys.computed_columns"
              + " ORDER BY object_id, column_id",
          INTEGER,
          INTEGER,
          TEXT,
          BIT);

  static final CatalogQuery CHECKS =
      CatalogQuery.of(
          "check constraints",
          "SELECT parent_object_id, object_id, name, is_disabled, is_not_trusted, definition"
              + " FROM sys.check_constraints ORDER BY name",
          INTEGER,
          INTEGER,
          TEXT,
          BIT,
          BIT,
          TEXT);

  static final CatalogQuery FOREIGN_KEYS =
      CatalogQuery.of(
          "foreign keys",
          "SELECT parent_object_id, object_id, name, is_disabled, is_not_trusted,"
              + " referenced_object_id, delete_referential_action, update_referential_action"
              + " FROM sys.foreign_keys ORDER BY name",
          INTEGER,
          INTEGER,
          TEXT,
          BIT,
          BIT,
          INTEGER,
          INTEGER,
          INTEGER);

  static final CatalogQuery FOREIGN_KEY_COLUMNS =
      CatalogQuery.of(
          "foreign key columns",
          "SELECT constraint_object_id, parent_column_id, referenced_column_id"
              + " FROM sys.foreign_key_columns ORDER BY constraint_object_id, constraint_column_id",
          INTEGER,
          INTEGER,
          INTEGER);

  static final CatalogQuery INDEXES =
      CatalogQuery.of(
          "all indexes",
          "SELECT i.object_id, i.index_id, i.name, i.type, i.is_unique, i.is_primary_key,"
              + " k.object_id, i.is_disabled, i.ignore_dup_key, i.has_filter, i.filter_definition"
              + " FROM sys.indexes i LEFT JOIN sys.key_constraints k"
              + " ON k.parent_object_id = i.object_id AND k.unique_index_id = i.index_id"
              + " WHERE i.index_id > 0 AND i.is_hypothetical = 0 ORDER BY i.object_id, i.index_id",
          INTEGER,
          INTEGER,
          TEXT,
          INTEGER,
          BIT,
          BIT,
          INTEGER,
          BIT,
          BIT,
          BIT,
          TEXT);

  /** A partitioning column that is neither a key nor included is no part of the definition. */
  static final CatalogQuery INDEX_COLUMNS =
      CatalogQuery.of(
          "all index columns",
          "SELECT object_id, index_id, column_id, is_descending_key, is_included_column"
              + " FROM sys.index_columns WHERE key_ordinal > 0 OR is_included_column = 1"
              + " ORDER BY object_id, index_id, key_ordinal, index_column_id",
          INTEGER,
          INTEGER,
          INTEGER,
          BIT,
          BIT);

  static final CatalogQuery FULL_TEXT_INDEXES =
      CatalogQuery.of("full-text indexes", "SELECT object_id FROM sys.fulltext_indexes", INTEGER);

  static final CatalogQuery DESCRIPTIONS =
      CatalogQuery.of(
          "descriptions",
          "SELECT class, major_id, minor_id, CAST(value AS nvarchar(max)),"
              + " CASE class WHEN 0 THEN DB_NAME() WHEN 3 THEN SCHEMA_NAME(major_id) END"
              + " FROM sys.extended_properties WHERE name = N'MS_Description'",
          INTEGER,
          INTEGER,
          INTEGER,
          TEXT,
          TEXT);

  private SchemaQueries() {}
}
