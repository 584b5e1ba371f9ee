package espelho.connector.postgres.catalog;

/** The SQL of {@link PostgresCatalog}. It runs with only {@code pg_catalog} on the search path. */
public final class CatalogQueries {
  /** A schema with no relations gives one row, with nulls. */
  static final String NAMES =
      """
      select n.nspname, c.relname, c.oid
      from pg_namespace n
      left join pg_class c on c.relnamespace = n.oid and c.relkind in ('r', 'p', 'v', 'm', 'f')
      where n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
      """;

  /** The oids of the partitions of the table {@code c}, at every level. It takes no lock. */
  public static final String PARTITIONS =
      """
      case when c.relkind = 'p' then array(
        with recursive part (oid) as (
          select inhrelid from pg_catalog.pg_inherits where inhparent = c.oid
          union all
          select pg_catalog.unnest(array(select inhrelid from pg_catalog.pg_inherits where inhparent = part.oid))
          from part)
        select oid from part) end
      """;

  /** The names of the partitions of the table {@code c}. */
  public static final String PARTITION_NAMES =
      """
      array(select pg_catalog.concat(p.relnamespace::pg_catalog.regnamespace, '.', p.relname)
            from pg_catalog.pg_class p where p.oid = any (%s) order by 1)
      """
          .formatted(PARTITIONS);

  /**
   * A hash of everything about the table {@code c} and its partitions whose change could silently
   * corrupt a write. Names are qualified, as it also runs under the role's search path. A
   * reattached partition changes the hash, whatever its bounds, through its new row in {@code
   * pg_inherits}. Under TimescaleDB a first inheritor changes it too, since it may be a chunk.
   */
  public static final String FINGERPRINT = fingerprint("true");

  /** As {@link #FINGERPRINT}, with only the unique indexes that meet a condition on pg_index. */
  public static String fingerprint(String indexes) {
    return """
      pg_catalog.hashtextextended(pg_catalog.concat(
        (c.relnamespace, c.relname, c.relpersistence, c.relrowsecurity, c.relforcerowsecurity, c.relispartition),
        array(select (attname, atttypid, atttypmod, attgenerated, attidentity, attnotnull, atthasdef, attcollation)
              from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0 order by attnum),
        array(select (indkey, indclass, indcollation, indisvalid, indimmediate, indpred is null)::pg_catalog.text
              from pg_catalog.pg_index where indrelid = c.oid and indisunique and %s order by 1),
        array(select (oid, tgenabled) from pg_catalog.pg_trigger where tgrelid = c.oid order by oid),
        array(select (oid, xmin) from pg_catalog.pg_policy where polrelid = c.oid order by oid),
        array(select oid from pg_catalog.pg_rewrite where ev_class = c.oid order by oid),
        exists (select from pg_catalog.pg_inherits, pg_catalog.pg_namespace
          where inhparent = c.oid and nspname = '_timescaledb_catalog'),
        array(select (member,
                (select relpersistence from pg_catalog.pg_class where oid = member),
                (select xmin from pg_catalog.pg_inherits where inhrelid = member),
                array(select (oid, tgenabled) from pg_catalog.pg_trigger where tgrelid = member order by oid))
              from pg_catalog.unnest(%s) member order by member)), 0)
      """
        .formatted(indexes, PARTITIONS);
  }

  /**
   * A condition on pg_index: its columns, apart from INCLUDE, are exactly those whose numbers are
   * in this array.
   */
  public static String isIndexOn(String ordinals) {
    return "(%1$s operator(pg_catalog.<@) %2$s and %1$s operator(pg_catalog.@>) %2$s)"
        .formatted("(indkey::pg_catalog.int2[])[0:indnkeyatts - 1]", ordinals);
  }

  /** A CTE that pairs each given table (root) with itself and its partitions (member). */
  public static final String FAMILY =
      """
      with recursive family (root, member) as (
        select oid, oid from pg_class where oid = any (?::oid[])
        union all
        select root, inhrelid from family join pg_inherits on inhparent = member
        join pg_class child on child.oid = inhrelid and child.relispartition)
      """;

  static final String TABLES =
      FAMILY
          + """
          , policy as (
            select polrelid, polcmd, polpermissive, pg_get_expr(polqual, polrelid) as qual
            from pg_policy
            where exists (select from unnest(polroles) r
                          where case r when 0 then true else pg_has_role(r, 'USAGE') end))
          select c.oid, n.nspname, c.relname, c.relkind, row_security_active(c.oid) as row_security,
            has_schema_privilege(n.oid, 'USAGE') as usable,
            c.oid in (select root from family join pg_class m on m.oid = member
                      where m.relpersistence = 'u' and m.relkind = 'r') as unlogged,
            c.relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid) as has_heirs,
            array(select relid::oid from pg_partition_ancestors(c.oid) where relid <> c.oid) as ancestors,
            array(select p from unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) p
                  where not has_table_privilege(c.oid, p)) as missing,
            array(select command
                  from (values ('r', 'SELECT'), ('a', 'INSERT'), ('w', 'UPDATE'), ('d', 'DELETE')) v (code, command)
                  where not exists (
                      select from policy where polrelid = c.oid and polcmd::text in (code, '*')
                        and polpermissive and (code <> 'r' or qual = 'true'))
                    or code = 'r' and exists (
                      select from policy where polrelid = c.oid and polcmd in ('r', '*')
                        and not polpermissive and qual <> 'true')) as restricted,
            array(select rulename::text from pg_rewrite
                  where ev_class = c.oid and ev_type <> '1' order by 1) as rules,
          """
          + PARTITION_NAMES
          + " as partitions, "
          + FINGERPRINT
          + """
            as fingerprint
          from pg_class c join pg_namespace n on n.oid = c.relnamespace
          where c.oid in (select root from family)
          """;

  static final String COLUMNS =
      """
      select a.attrelid as root, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attnotnull,
        a.atthasdef or a.attidentity <> '' as has_default, a.attgenerated <> '' as generated,
        a.attidentity = 'a' as fixed_identity, format_type(a.atttypid, a.atttypmod) as declared,
        (select min(s.oid::regclass::text)
         from pg_attrdef f
         join pg_depend d on d.classid = 'pg_attrdef'::regclass and d.objid = f.oid
           and d.refclassid = 'pg_class'::regclass
         join pg_class s on s.oid = d.refobjid
         where f.adrelid = a.attrelid and f.adnum = a.attnum
           and case s.relkind when 'S' then not has_sequence_privilege(s.oid, 'USAGE, UPDATE') end)
          as closed_sequence
      from pg_attribute a
      where a.attrelid = any (?::oid[]) and a.attnum > 0 and not a.attisdropped
      order by a.attnum
      """;

  /** Whether the database folds case otherwise than Unicode, and the job's citext keys, do. */
  public static final String FOLDS_CASE_ODDLY = "pg_catalog.lower('ÉI') <> 'éi'";

  static final String INDEXES =
      """
      select i.indrelid as root, c.relname, i.indisvalid, i.indpred is not null as partial,
        not i.indimmediate as is_deferrable, (i.indkey::int2[])[0:i.indnkeyatts - 1] as ordinals,
        not exists (
          select from generate_series(0, i.indnkeyatts - 1) k
          join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[k]
          join pg_opclass o on o.oid = i.indclass[k]
          where exists (select from pg_collation l
                        where l.oid in (i.indcollation[k], a.attcollation) and not l.collisdeterministic)
            or case when o.opcnamespace = 'pg_catalog'::regnamespace
                 then format_type(a.atttypid, null) ~ '[.]citext$' else not o.opcdefault end)
          as plain_equality,
        %s and exists (
          select from pg_opclass where oid = any (i.indclass) and opcname ~ '^citext')
          as folds_oddly
      from pg_index i join pg_class c on c.oid = i.indexrelid
      where i.indrelid = any (?::oid[]) and i.indisunique
      order by i.indisprimary desc, c.relname
      """
          .formatted(FOLDS_CASE_ODDLY);

  static final String FOREIGN_KEYS =
      FAMILY
          + """
          select root, k.conname, n.nspname, c.relname,
            k.conrelid || array(select relid::oid from pg_partition_ancestors(k.conrelid)) as from_family
          from pg_constraint k
          cross join lateral (values (k.conrelid), (k.confrelid)) side (member)
          join family using (member)
          join pg_class c on c.oid = k.conrelid join pg_namespace n on n.oid = c.relnamespace
          where k.contype = 'f' and (k.conparentid = 0 or member = root)
          order by k.conname
          """;

  static final String TRIGGERS =
      FAMILY
          + """
          select distinct root, tgname, tgenabled, tgtype & 3 = 3 as before_row
          from family join pg_trigger on tgrelid = member
          where not tgisinternal and tgenabled <> 'D'
          order by tgname
          """;

  private CatalogQueries() {}
}
