package espelho.lab.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class PostgresServerIT {
  @Test
  void keepsCommittedRowsThroughCrashAndLeavesNothingBehind() {
    PostgresServer server = PostgresServer.start(PostgresServer.Options.DEFAULT.withTls());
    TestDatabase database;
    try (server) {
      database = server.createDatabase("create table t (a int, b text); insert into t values (1)");
      server.crash();
      server.restart();

      assertThat(database.rows("select *, current_setting('ssl') from t"))
          .containsExactly("1|NULL|on");
    }
    assertThat(server.dataDirectory().getParent()).doesNotExist();
    assertThatThrownBy(database::connect).hasMessageContaining("refused");
  }

  @Test
  void installsPostgisWhenATestNeedsIt() {
    TestDatabase database =
        PostgresServer.shared().withPostgis().createDatabase("create extension postgis");
    assertThat(database.rows("select st_srid('SRID=4326;POINT(1 2)'::geometry)"))
        .containsExactly("4326");
  }
}
