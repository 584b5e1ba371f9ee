-- load
copy "public"."t" ("id", "code") from stdin (format binary);

-- load where COPY cannot
insert into "public"."t" as target ("id", "code", "tags") overriding system value
select c1, c2, c3 from (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."varchar" as c2,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."_text" as c3) s
on conflict ("id") do nothing;

-- delete
delete from only "public"."t" t using (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1) s
where t."id" operator(pg_catalog.=) s.c1;

-- upsert of whole rows
insert into "public"."t" as target ("id", "code", "tags") overriding system value
select c1, c2, c3 from (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."varchar" as c2,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."_text" as c3) s
on conflict ("id") do update set "code" = excluded."code", "tags" = excluded."tags";

-- the same for a large batch
merge into only "public"."t" t using (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."varchar" as c2,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."_text" as c3) s on t."id" operator(pg_catalog.=) s.c1
when matched then update set "code" = s.c2, "tags" = s.c3
when not matched then insert ("id", "code", "tags") overriding system value values (s.c1, s.c2, s.c3);

-- upsert of partial rows
with s as (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."varchar" as c2),
updated as (update only "public"."t" t set "code" = s.c2 from s where t."id" operator(pg_catalog.=) s.c1 returning 1),
inserted as (insert into "public"."t" as target ("id", "code") overriding system value
select c1, c2 from s
where not exists (select from only "public"."t" t where t."id" operator(pg_catalog.=) s.c1) returning 1)
select from updated union all select from inserted;

-- upsert of keys alone
with s as (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1)
insert into "public"."t" as target ("id") overriding system value
select c1 from s
where not exists (select from only "public"."t" t where t."id" operator(pg_catalog.=) s.c1);

-- take rows out of each other's way
delete from only "public"."t" t using (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1,
  pg_catalog.generate_series(0, ? - 1) as n) s
where t."id" operator(pg_catalog.=) s.c1 returning s.n, t."tags";

-- find a skipped row
select s.n from (select
  pg_catalog.unnest(?::pg_catalog.int4[]) as c1,
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."varchar" as c2,
  pg_catalog.generate_series(0, ? - 1) as n) s
where not exists (select from only "public"."t" t where t."id" operator(pg_catalog.=) s.c1
and row(t."id", t."code")::pg_catalog.text operator(pg_catalog.=) row(s.c1::integer, s.c2::character varying(3))::pg_catalog.text) limit 1;

-- try one column
select pg_catalog.count((select r.v from pg_catalog.json_to_record(pg_catalog.json_build_object('v', s.c2::pg_catalog.text)) r (v character varying(3)))) from (select
  pg_catalog.unnest(?::pg_catalog.text[])::"pg_catalog"."varchar" as c2) s;
