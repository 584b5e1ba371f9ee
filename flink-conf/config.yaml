# A Flink 1.20 cluster for Espelho, on one machine. scripts/cluster and the cluster tests use this folder.
# Checkpoints are not set here: each job sets its own from the pipeline file.

# --- Addresses. For several machines, name the JobManager's host and bind to 0.0.0.0.
jobmanager.rpc.address: 127.0.0.1
jobmanager.rpc.port: 6123
jobmanager.bind-host: 127.0.0.1
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
rest.port: 8081
# The web UI has no login. `flink run` does not need its upload page.
web.submit.enable: false

# --- Size. A job takes as many slots as its parallelism.
parallelism.default: 2
taskmanager.numberOfTaskSlots: 4
jobmanager.memory.process.size: 1280m
taskmanager.memory.process.size: 2560m
# Espelho keeps its state on the heap, so it needs no managed memory (which RocksDB would use).
state.backend.type: hashmap
taskmanager.memory.managed.size: 0m
taskmanager.memory.jvm-metaspace.size: 384m
# The JDBC and Kafka clients move their data through direct buffers.
taskmanager.memory.task.off-heap.size: 128m

# --- Faults. Restart without limit; Espelho itself fails a job that no restart can fix.
restart-strategy.type: exponential-delay
restart-strategy.exponential-delay.initial-backoff: 1 s
restart-strategy.exponential-delay.max-backoff: 30 s
# A TaskManager keeps trying to register with its JobManager through a long outage (the default is five minutes).
taskmanager.registration.timeout: 30 d
# Without high availability a job ends with its JobManager. Submitting it again resumes it.
# high-availability.type: zookeeper
# high-availability.zookeeper.quorum: zk1:2181,zk2:2181,zk3:2181
# high-availability.storageDir: s3://bucket/flink-ha

# --- Savepoints. Without this, `flink stop` needs --savepointPath, which scripts/stop gives it.
# execution.checkpointing.savepoint-dir: s3://bucket/savepoints

# --- An S3 server other than Amazon's. Embedded runs and the tools also read their file systems' settings here.
# s3.endpoint: https://s3.example.com
# s3.path.style.access: true

# --- Metrics. Each process takes the first free port. Flink's reporter listens on every interface.
metrics.reporter.prom.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
metrics.reporter.prom.port: 9249-9259
# Labels that change at every restart would start a new series each time.
metrics.reporter.prom.scope.variables.excludes: task_attempt_id;task_attempt_num;task_id;operator_id
# Keeps the names of tables and jobs as they are, instead of turning punctuation into underscores.
metrics.reporter.prom.filterLabelValueCharacters: "false"
metrics.fetcher.update-interval: 2 s

# --- What Flink needs opened on Java 17.
env.java.opts.all: --add-exports=java.base/sun.net.util=ALL-UNNAMED --add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED --add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.net=ALL-UNNAMED --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.base/java.lang.reflect=ALL-UNNAMED --add-opens=java.base/java.text=ALL-UNNAMED --add-opens=java.base/java.time=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.util.concurrent=ALL-UNNAMED --add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED --add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED
