package espelho.lab.demo;

import espelho.lab.pipeline.RowComparison;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The demo's tables: the source tables in the stand-in, and the DDL of their targets. */
record ShopTables(
    Database database,
    Table customers,
    Table products,
    Table orders,
    Table orderLines,
    Table payments) {

  static final String TARGET_TABLES =
      """
      create table customers (
        customer_id uuid primary key, full_name varchar(80) not null, email varchar(120) not null,
        city varchar(40), born_on date, newsletter boolean not null);
      create table products (
        sku varchar(12) primary key, title varchar(80) not null, price numeric(19, 4) not null,
        weight_kg real, in_stock int not null, thumbnail bytea);
      create table orders (
        order_id bigint primary key, customer_id uuid not null references customers,
        status varchar(10) not null, total numeric(12, 2) not null, placed_at timestamptz not null,
        note text, replicated_at timestamptz not null default now());
      create table order_lines (
        order_id bigint references orders, line_number smallint, sku varchar(12) references products,
        quantity int not null, unit_price numeric(19, 4) not null,
        primary key (order_id, line_number));
      create table payments (
        order_id bigint primary key references orders, method varchar(10) not null,
        amount numeric(12, 2) not null, paid_at timestamp not null);
      grant set on parameter session_replication_role to $ROLE;
      """;

  static ShopTables create(Database database) {
    return new ShopTables(
        database,
        database
            .table("dbo", "Customers")
            .column("CustomerId", "uniqueidentifier")
            .column("FullName", "nvarchar(80) not null")
            .column("Email", "varchar(120) not null")
            .column("City", "nvarchar(40)")
            .column("BornOn", "date")
            .column("Newsletter", "bit not null")
            .primaryKey("CustomerId")
            .create(),
        database
            .table("dbo", "Products")
            .column("Sku", "varchar(12)")
            .column("Title", "nvarchar(80) not null")
            .column("Price", "money not null")
            .column("WeightKg", "real")
            .column("InStock", "int not null")
            .column("Thumbnail", "varbinary(max)")
            .primaryKey("Sku")
            .create(),
        database
            .table("sales", "Orders")
            .column("OrderId", "bigint")
            .column("CustomerId", "uniqueidentifier not null")
            .column("Status", "varchar(10) not null")
            .column("Total", "decimal(12,2) not null")
            .column("PlacedAt", "datetimeoffset(3) not null")
            .column("Note", "nvarchar(max)")
            .primaryKey("OrderId")
            .create(),
        database
            .table("sales", "OrderLines")
            .column("OrderId", "bigint")
            .column("LineNumber", "smallint")
            .column("Sku", "varchar(12) not null")
            .column("Quantity", "int not null")
            .column("UnitPrice", "money not null")
            .primaryKey("OrderId", "LineNumber")
            .create(),
        database
            .table("sales", "Payments")
            .column("OrderId", "bigint")
            .column("Method", "varchar(10) not null")
            .column("Amount", "decimal(12,2) not null")
            .column("PaidAt", "datetime2(3) not null")
            .primaryKey("OrderId")
            .create());
  }

  List<Table> tables() {
    return List.of(customers, products, orderLines, orders, payments);
  }

  static String targetOf(Table table) {
    return table.name().replaceAll("(?<=[a-z])(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
  }

  long rowCount() {
    return tables().stream().mapToLong(Table::rowCount).sum();
  }

  /** Lazy: each table is compared only when the stream reaches it. */
  Stream<RowComparison> compareWith(TestDatabase replica) {
    return tables().stream().map(table -> RowComparison.of(table.rows(), replica, targetOf(table)));
  }
}
