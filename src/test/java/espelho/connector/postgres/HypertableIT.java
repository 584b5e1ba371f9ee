package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.model.EspelhoException.Kind.MISCONFIGURED;
import static espelho.model.EspelhoException.Kind.TRANSIENT;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.lab.postgres.TimescaleStandIn;
import espelho.model.CheckFindings;
import org.junit.jupiter.api.Test;

/** TimescaleDB's hypertables, on a stand-in of its catalog. */
class HypertableIT extends ReplicaFixture {
  private static final String TABLE =
      "create table t (id int primary key); insert into t values (1);";

  @Test
  void oneWithoutAChunkIsRefusedAndAPlainParentBesideItIsNot() {
    given(
        TimescaleStandIn.CATALOG
            + TABLE
            + "create table parent (id int primary key); create table heir () inherits (parent)",
        "t id");
    replica.database.execute(TimescaleStandIn.register("public", "t"));

    assertThat(check("t id", "parent id").problems())
        .singleElement()
        .asString()
        .contains("public.t is a TimescaleDB hypertable", "plain table");
  }

  @Test
  void aRoleThatMayNotReadTheCatalogGoesByTheChunks() {
    given(
        TimescaleStandIn.CATALOG
            + TABLE
            + "revoke all on schema _timescaledb_catalog from public, $ROLE",
        "t id");
    replica.database.execute(TimescaleStandIn.convert("public", "t"));

    assertThat(check("t id").problems()).asString().contains("hypertable");
  }

  @Test
  void aTableThatBecomesOneUnderTheJobStopsItBeforeADeleteIsLost() {
    given(TimescaleStandIn.CATALOG + TABLE, "t id");
    PostgresTarget target = replica.acquire();
    replica.database.execute(TimescaleStandIn.convert("public", "t"));

    assertFails(() -> apply(target, replica.delete("t", "{'id':1}")), TRANSIENT, "definition");
    assertFails(() -> target.acquire("again"), MISCONFIGURED, "public.t", "hypertable");
  }

  @Test
  void aTableThatGainsAPlainInheritorIsWrittenAsBefore() {
    given(TABLE, "t id");
    PostgresTarget target = replica.acquire();
    replica.database.execute("create table heir () inherits (t); insert into heir values (1)");

    apply(target, replica.delete("t", "{'id':1}"));
    assertThat(replica.database.rows("select tableoid::regclass from t")).containsExactly("heir");
  }

  private CheckFindings check(String... tables) {
    CheckFindings findings = new CheckFindings();
    PostgresTargetCheck.run(replica.database.settings(), TestReplica.mappings(tables), findings);
    return findings;
  }
}
