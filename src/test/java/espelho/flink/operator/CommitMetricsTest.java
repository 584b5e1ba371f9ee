package espelho.flink.operator;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.IntRows;
import espelho.model.TableName;
import espelho.progress.Replicas;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.testutils.MetricListener;
import org.junit.jupiter.api.Test;

class CommitMetricsTest {
  @Test
  void aTablesMissingIndexesAreCountedByItsSourceName() {
    TableName source = new TableName("erp", "Item");
    MetricListener flink = new MetricListener();
    CommitMetrics metrics =
        new CommitMetrics(flink.getMetricGroup(), Set.of(source), Clock.systemUTC());
    Gauge<Long> missing = flink.<Long>getGauge("table", "erp.Item", "indexesMissing").orElseThrow();
    ReplicaState done = Replicas.of(Map.of(source, Replicas.table(TablePhase.STREAMING, 1, 1)));

    metrics.observe(
        done.with(done.stats().withMissingIndexes(Map.of(IntRows.TABLE, List.of("a", "b")))));
    assertThat(missing.getValue()).isEqualTo(2);

    metrics.observe(done);
    assertThat(missing.getValue()).isZero();
  }
}
