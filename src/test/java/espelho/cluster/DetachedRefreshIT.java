package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Queried tables in a cluster's job, whose client has ended. SQL Server here is the stand-in. */
class DetachedRefreshIT extends SessionClusterFixture {

  private static void assertRefreshes(ClusterPipeline scene, int worth) {
    scene.setRate(worth);
    ClusterPipeline.eventually(
        () -> assertThat(scene.target().rows("table rate")).containsExactly("1|" + worth));
  }

  @Test
  void theJobRefreshesByItselfAndASavepointFitsItWithOrWithoutQueriedTables() throws IOException {
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER);
    String job = SharedSessionCluster.start(scene);
    scene.assertFollows();
    String savepoint = rest.stop(job);

    job =
        SharedSessionCluster.running(
            SharedSessionCluster.restore(scene.withQueriedRate(), savepoint));
    assertRefreshes(scene, 2);
    assertRefreshes(scene, 3);
    scene.assertFollows();
    PasswordLeakCheck.assertNowhere(scene, cluster, job);
    savepoint = rest.stop(job);

    scene.pipeline().withoutTable("dbo.rate");
    SharedSessionCluster.running(SharedSessionCluster.restore(scene, savepoint));
    scene.assertFollows();
    assertThat(scene.timesEmptied()).isOne();
  }

  @Test
  void aJobWithoutAStreamDoesSoToo() {
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER).withQueriedRate();
    scene.pipeline().withoutTable("dbo.item");
    String job = SharedSessionCluster.start(scene);
    assertRefreshes(scene, 2);

    SharedSessionCluster.running(SharedSessionCluster.restore(scene, rest.stop(job)));
    assertRefreshes(scene, 3);
  }
}
