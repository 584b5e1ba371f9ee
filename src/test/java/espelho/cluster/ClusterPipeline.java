package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ThrowingRunnable;

/** A pipeline between a feed and a target that records being emptied, and going back in time. */
record ClusterPipeline(ItemSource source, TestDatabase target, PipelineYaml pipeline, Path folder)
    implements AutoCloseable {

  static final String TARGET =
      """
      create table item (id int primary key, version int, note text);
      create table emptied (at timestamptz default now());
      create table newest (id int primary key, version int);
      create table went_back (id int);
      create function record_emptying() returns trigger language plpgsql as $$
      begin
        insert into emptied default values;
        delete from newest;
        return null;
      end $$;
      create function record_version() returns trigger language plpgsql as $$
      begin
        insert into went_back select id from newest where id = new.id and version > new.version;
        insert into newest values (coalesce(new.id, old.id), coalesce(new.version, 1000000))
          on conflict (id) do update set version = excluded.version;
        return null;
      end $$;
      create trigger emptying after truncate on item execute function record_emptying();
      create trigger version after insert or update or delete on item
        for each row execute function record_version();
      """;

  private static final AtomicInteger SCENES = new AtomicInteger();

  /** Twenty rows wait to be loaded. */
  static ClusterPipeline of(ItemSource.Kind kind, Path parent) {
    return on(PostgresServer.shared(), kind, parent);
  }

  static ClusterPipeline on(PostgresServer server, ItemSource.Kind kind, Path parent) {
    String name = "scene-" + SCENES.incrementAndGet();
    return named(name, server, kind.open(name), parent);
  }

  static ClusterPipeline named(String name, PostgresServer server, ItemSource source, Path parent) {
    Path folder = parent.resolve(name);
    source.fill(20, ItemSource.LOADED_NOTE);
    TestDatabase target = server.createDatabase(TARGET);
    PipelineYaml pipeline =
        source
            .describeIn(new PipelineYaml(name, folder))
            .to(target)
            .table("dbo.item", "id", "item")
            .set("parallelism", 2)
            .target("flush_seconds", Duration.ofDays(1).toSeconds());
    return new ClusterPipeline(source, target, pipeline, folder).committingOften();
  }

  static void eventually(ThrowingRunnable assertion) {
    await()
        .atMost(Duration.ofSeconds(40))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(100))
        .ignoreException(UncheckedIOException.class)
        .untilAsserted(assertion);
  }

  String name() {
    return folder.getFileName().toString();
  }

  Path state() {
    return pipeline.stateDir().resolve(name());
  }

  /** Adds a table {@code rate} with one row, refreshed every second, to a SQL Server source. */
  ClusterPipeline withQueriedRate() {
    ((SqlServerItemSource) source)
        .execute(
            "CREATE TABLE dbo.rate (id int PRIMARY KEY, worth int); INSERT INTO dbo.rate VALUES (1, 1)");
    target.execute(
        "create schema espelho authorization %1$s; create table rate (id int primary key, worth smallint); alter table rate owner to %1$s"
            .formatted(target.user()));
    pipeline
        .table("dbo.rate", "id", "rate")
        .tableSetting("dbo.rate", "read", "query")
        .tableSetting("dbo.rate", "mode", "full_refresh")
        .tableSetting("dbo.rate", "every", "1s");
    return this;
  }

  void setRate(int worth) {
    ((SqlServerItemSource) source).execute("UPDATE dbo.rate SET worth = " + worth);
  }

  ClusterPipeline committingOften() {
    pipeline.set("checkpoint_interval", "200 ms");
    return this;
  }

  /** The job then stands still, but for the checkpoints that the test asks for. */
  ClusterPipeline committingOnRequest() {
    pipeline.set("checkpoint_interval", "24 hours");
    return this;
  }

  List<String> rows() {
    return target.rows("select id, version from item order by id");
  }

  int timesEmptied() {
    return target.rows("table emptied").size();
  }

  /** Changes the source, and waits until the target equals it. */
  void assertFollows() {
    source.change();
    eventually(() -> assertThat(rows()).isEqualTo(source.rows()));
  }

  @Override
  public void close() {
    source.close();
  }
}
