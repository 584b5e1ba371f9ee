package espelho.e2e.debezium;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * The tables in each connector's schema, and what happens to them. Names in SQL are unqualified.
 */
enum SourceTable {
  /** Every sample three times: in the snapshot, in an insert and in an update. */
  EVERY_TYPE("id") {
    @Override
    String columns(ConnectorMode mode) {
      return new TypeSamples(mode)
          .columns().stream()
              .map(column -> column.name() + " " + column.type())
              .collect(joining(", ", "id int not null, ", ""));
    }

    @Override
    String beforeSnapshot(ConnectorMode mode) {
      return "alter table every_type add primary key (id);"
          + forEachRow(new TypeSamples(mode), "insert into every_type values (%d, %s);", 0);
    }

    @Override
    String whileStreaming(ConnectorMode mode) {
      TypeSamples samples = new TypeSamples(mode);
      String names = samples.columns().stream().map(ColumnSample::name).collect(joining(", "));
      return forEachRow(samples, "insert into every_type values (%d, %s);", 100)
          + forEachRow(
              samples,
              "insert into every_type (id) values (%1$d);"
                  + (" update every_type set (" + names + ") = (%2$s) where id = %1$d;"),
              200);
    }
  },

  /** Deletes, and changes of the source's key, whose parts are sent differently in each mode. */
  REKEYED("id, price, since, tag") {
    @Override
    String columns(ConnectorMode mode) {
      return "id int, price numeric(6,2), since timestamp, tag bytea, note text not null";
    }

    @Override
    String beforeSnapshot(ConnectorMode mode) {
      return """
          alter table rekeyed add primary key (id, price, since, tag);
          insert into rekeyed
            select n, 9.9, '2026-02-01 03:04:05.006', '\\xfbff', 'row ' || n
            from generate_series(0, 6) n;
          """;
    }

    @Override
    String whileStreaming(ConnectorMode mode) {
      return """
          delete from rekeyed where id in (0, 1);
          insert into rekeyed values (1, 9.9, '2026-02-01 03:04:05.006', '\\xfbff', 'again');
          update rekeyed set id = 20 where id = 2;
          update rekeyed set id = 2 where id = 3;
          update rekeyed set price = -1, tag = '\\x00' where id = 4;
          update rekeyed set since = 'infinity' where id = 5;
          update rekeyed set id = 50 where id = 5;
          update rekeyed set note = 'changed' where id = 6;
          """;
    }
  },

  /** Its primary_key is not the source's key, and rows swap and shift it in single statements. */
  SEATED("seat") {
    @Override
    String columns(ConnectorMode mode) {
      return "id int not null, seat int not null, guest text";
    }

    @Override
    String beforeSnapshot(ConnectorMode mode) {
      return """
          alter table seated add primary key (id), add unique (seat) deferrable initially deferred,
            replica identity full;
          insert into seated select n, n, 'guest ' || n from generate_series(1, 12) n;
          """;
    }

    @Override
    String whileStreaming(ConnectorMode mode) {
      return """
          update seated set seat = 3 - seat where id in (1, 2);
          update seated set seat = 3 + (seat - 2) % 3 where id in (3, 4, 5);
          update seated set seat = seat + 1 where id >= 10;
          update seated set seat = 7 where id = 6;
          delete from seated where id = 7;
          update seated set seat = 80 where id = 8;
          update seated set id = 90 where id = 9;
          """;
    }
  },

  /** Values stored out of line, which PostgreSQL leaves out of the log while they stay the same. */
  TOASTED("id") {
    @Override
    String columns(ConnectorMode mode) {
      return LargeValues.withPlaceholders(mode).columns();
    }

    @Override
    String beforeSnapshot(ConnectorMode mode) {
      return LargeValues.withPlaceholders(mode).beforeSnapshot(table);
    }

    @Override
    String whileStreaming(ConnectorMode mode) {
      return LargeValues.withPlaceholders(mode).whileStreaming(table);
    }
  },

  /** The same with the whole old row in the log, which also lets the key change. */
  TOASTED_IN_FULL("id") {
    @Override
    String columns(ConnectorMode mode) {
      return LargeValues.all().columns();
    }

    @Override
    String beforeSnapshot(ConnectorMode mode) {
      return "alter table toasted_in_full replica identity full;"
          + LargeValues.all().beforeSnapshot(table);
    }

    @Override
    String whileStreaming(ConnectorMode mode) {
      return LargeValues.all().whileStreaming(table)
          + "update toasted_in_full set id = 10 where id = 1;";
    }
  },

  TRUNCATED("id") {
    @Override
    String columns(ConnectorMode mode) {
      return "id int not null, note text";
    }

    @Override
    String beforeSnapshot(ConnectorMode mode) {
      return "alter table truncated add primary key (id);"
          + "insert into truncated values (1, 'snapshot'), (2, 'snapshot');";
    }

    @Override
    String whileStreaming(ConnectorMode mode) {
      return """
          insert into truncated values (3, 'before');
          truncate truncated;
          insert into truncated values (2, 'after'), (4, 'after');
          """;
    }
  };

  final String table = name().toLowerCase(Locale.ROOT);

  /** The target's key, and the pipeline's primary_key. */
  final String primaryKey;

  SourceTable(String primaryKey) {
    this.primaryKey = primaryKey;
  }

  /** The columns of both the source's table and the target's. */
  abstract String columns(ConnectorMode mode);

  abstract String beforeSnapshot(ConnectorMode mode);

  abstract String whileStreaming(ConnectorMode mode);

  String nameIn(ConnectorMode mode) {
    return mode.schema() + "." + table;
  }

  /** Formats a statement with each row's id and values. The last row is all NULL. */
  private static String forEachRow(TypeSamples samples, String statement, int firstId) {
    List<ColumnSample> columns = samples.columns();
    int rows = columns.stream().mapToInt(column -> column.values().size()).max().orElseThrow();
    return IntStream.rangeClosed(0, rows)
        .mapToObj(
            row ->
                statement.formatted(
                    firstId + row,
                    columns.stream().map(column -> column.literal(row)).collect(joining(", "))))
        .collect(joining());
  }
}
