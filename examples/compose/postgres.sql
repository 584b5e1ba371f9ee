-- The target of examples/sqlserver.yaml, for psql 15 or later.
create table orders (
  order_id int primary key,
  customer varchar(80) not null,
  placed_at timestamptz not null,
  replicated_at timestamptz not null default now());

create table order_lines (
  order_id int references orders,
  line smallint,
  quantity int not null,
  unit_price numeric(19, 4) not null,
  primary key (order_id, line));

\getenv password REPLICA_PASSWORD
create role replicator login password :'password';
grant select, insert, update, delete, truncate on orders, order_lines to replicator;
-- For the commit record.
create schema espelho authorization replicator;
-- Only because of the foreign key.
grant set on parameter session_replication_role to replicator;
