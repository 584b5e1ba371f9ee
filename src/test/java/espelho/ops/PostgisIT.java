package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.EncodedTypes;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.TypeKind;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** SQL Server's shapes in real PostGIS columns. */
class PostgisIT extends ToolFixture {
  private record Shape(String written, String inPostgis) {}

  private static final List<Shape> SHAPES =
      """
      POINT(1 2)                             | POINT(1 2)
      POINT(0.1 -1.0E-5 3)                   | POINT Z (0.1 -0.00001 3)
      POINT(1 2 NULL 4.5)                    | POINT M (1 2 4.5)
      POINT(1 2 3 1.0E19)                    | POINT ZM (1 2 3 1e+19)
      POINT EMPTY                            | POINT EMPTY
      LINESTRING(1 2 NULL 0, 3 4 NULL 5)     | LINESTRING M (1 2 0,3 4 5)
      LINESTRING(1 2 3, 3 4, 5 6 NULL 7)     | LINESTRING ZM (1 2 3 NaN,3 4 NaN NaN,5 6 NaN 7)
      POLYGON((0 0, 9 0 1, 9 9, 0 0))        | POLYGON Z ((0 0 NaN,9 0 1,9 9 NaN,0 0 NaN))
      MULTIPOINT((1 2 NULL 3), EMPTY)        | MULTIPOINT M ((1 2 3),EMPTY)
      GEOMETRYCOLLECTION(POINT(1 2 NULL 3), LINESTRING EMPTY) | GEOMETRYCOLLECTION M (POINT M (1 2 3),LINESTRING M EMPTY)
      COMPOUNDCURVE(CIRCULARSTRING(1 0 NULL 1, 0 1 NULL 2, -1 0 NULL 3)) | COMPOUNDCURVE M (CIRCULARSTRING M (1 0 1,0 1 2,-1 0 3))
      """
          .lines()
          .map(line -> line.split(" +\\| ", -1))
          .map(parts -> new Shape(parts[0], parts[1]))
          .toList();

  private final List<String> expected = new ArrayList<>();
  private Table place;

  @BeforeEach
  void createTables() {
    PostgresServer.shared().withPostgis();
    place =
        source
            .table("dbo", "place")
            .column("id", "int")
            .column("name", "varchar(9)")
            .column("flat", "geometry")
            .column("round", "geography")
            .column("plain", "geometry")
            .primaryKey("id")
            .create();
    capture(
        """
        create extension postgis; create schema espelho authorization $ROLE;
        create table place (id int primary key, name varchar(3), flat geometry, round geography, plain text)
        """);
    pipeline.table(place, "place");
  }

  @Test
  void loadStreamReplayAndRepairKeepTheSridAndMeasures() {
    SHAPES.forEach(shape -> insert("ok", shape));
    source.cdc().enable(place);
    pipeline.set("on_bad_record", "dead_letter");
    try (RunningCommand job = runUntilStreaming()) {
      SHAPES.forEach(shape -> insert("ok", shape));
      insert("too long", SHAPES.get(2));
      job.awaitOutput("INCOMPLETE");
      target.execute("alter table place alter name type text");
      tool("dead-letters", "--replay").assertDone();
      assertShapes();
      tool("verify").assertDone();

      target.execute("update place set flat = st_setsrid(flat, 0) where id = 3");
      tool("verify").assertEnded(3, "flat");
      tool("verify", "--repair");
      assertShapes();
    }
  }

  @Test
  void aQuerySourceKeepsThem() {
    SHAPES.forEach(shape -> insert("ok", shape));
    pipeline = RunningCommand.pipeline(folder).to(target);
    pipeline
        .source("type", "query")
        .source("url", server.jdbcUrl("erp"))
        .source("user", SqlServerStandIn.USER)
        .source("password", pipeline.secret("erp", SqlServerStandIn.PASSWORD));
    pipeline.table("dbo.place", "id", "place").tableSetting("dbo.place", "mode", "full_refresh");
    tool("run").assertDone();
    assertShapes();
    tool("verify").assertDone();
  }

  @Test
  void aTopicKeepsThemIfAsked() {
    SHAPES.forEach(shape -> insert("ok", shape));
    source.cdc().enable(place);
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    PipelineYaml publisher =
        RunningCommand.pipeline(folder.resolve("publisher"))
            .from(server, source)
            .to(KafkaBroker.shared(), topic)
            .table(place, null);
    publisher.tableSetting("dbo.place", "primary_key", "id, name");
    assertThat(
            on(publisher.write(), "check").assertDone("without its SRID", "shapes: ewkt").output())
        .doesNotContain("would become one");
    publisher.table(place, null);

    RunningCommand.catchUp(publisher.target("shapes", "ewkt")).assertDone();
    RunningCommand.catchUp(
            RunningCommand.pipeline(folder)
                .from(KafkaBroker.shared(), topic)
                .to(target)
                .table(place, "place"))
        .assertDone();

    assertThat(
            target.rows(
                "select st_srid(flat), st_astext(flat), st_srid(round), st_astext(round) from place order by id"))
        .isEqualTo(expected.stream().map(row -> row.substring(0, row.lastIndexOf('|'))).toList());
  }

  private void insert(String name, Shape shape) {
    byte[] flat = EncodedTypes.shape(TypeKind.GEOMETRY, shape.written(), 31983);
    // PostGIS's geography has no curves.
    Shape onGlobe = shape.written().contains("CURVE") ? SHAPES.get(0) : shape;
    byte[] round = EncodedTypes.shape(TypeKind.GEOGRAPHY, onGlobe.written(), 4674);
    place.insert(expected.size() + 1, name, flat, round, flat);
    expected.add(
        "31983|%s|4674|%s|%s".formatted(shape.inPostgis(), onGlobe.inPostgis(), shape.written()));
  }

  private void assertShapes() {
    assertThat(
            target.rows(
                "select st_srid(flat), st_astext(flat), st_srid(round), st_astext(round), plain from place order by id"))
        .isEqualTo(expected);
  }
}
