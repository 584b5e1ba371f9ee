apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: espelho
spec:
  image: espelho:0.1.0
  flinkVersion: v1_20
  # The Flink Kubernetes Operator's Helm chart creates this account in each namespace that it watches.
  serviceAccount: flink
  # Raise it to restart the job when nothing else changes, as after fixing the cause of a refusal.
  restartNonce: 1

  job:
    jarURI: local:///opt/espelho/espelho.jar
    args: [run, /etc/espelho/pipeline/pipeline.yaml]
    parallelism: 2
    upgradeMode: savepoint

  flinkConfiguration:
    high-availability.type: kubernetes
    high-availability.storageDir: file:///var/lib/espelho/ha
    # Operator 1.10 is built on Flink 1.19, so these two settings use their Flink 1.19 names.
    state.savepoints.dir: file:///var/lib/espelho/savepoints
    # The operator requires this setting. The job keeps its checkpoints under state_dir.
    state.checkpoints.dir: file:///var/lib/espelho/state
    # As in flink-conf/config.yaml, which gives the reasons.
    state.backend.type: hashmap
    taskmanager.numberOfTaskSlots: "2"
    taskmanager.memory.managed.size: 0m
    taskmanager.memory.task.off-heap.size: 128m
    restart-strategy.type: exponential-delay
    restart-strategy.exponential-delay.max-backoff: 30 s
    metrics.reporter.prom.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
    metrics.reporter.prom.port: "9249"
    metrics.reporter.prom.scope.variables.excludes: task_attempt_id;task_attempt_num;task_id;operator_id
    metrics.reporter.prom.filterLabelValueCharacters: "false"
    # The operator replaces the image's configuration, which is where Flink has these for Java 17.
    env.java.opts.all: >-
      --add-exports=java.base/sun.net.util=ALL-UNNAMED
      --add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED
      --add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED
      --add-opens=java.base/java.lang=ALL-UNNAMED
      --add-opens=java.base/java.net=ALL-UNNAMED
      --add-opens=java.base/java.io=ALL-UNNAMED
      --add-opens=java.base/java.nio=ALL-UNNAMED
      --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
      --add-opens=java.base/java.lang.reflect=ALL-UNNAMED
      --add-opens=java.base/java.text=ALL-UNNAMED
      --add-opens=java.base/java.time=ALL-UNNAMED
      --add-opens=java.base/java.util=ALL-UNNAMED
      --add-opens=java.base/java.util.concurrent=ALL-UNNAMED
      --add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED
      --add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED

  logConfiguration:
    log4j-console.properties: |
      rootLogger.level = INFO
      rootLogger.appenderRef.console.ref = Console
      logger.checkpoints.level = WARN
      logger.checkpoints.name = org.apache.flink.runtime.checkpoint.CheckpointCoordinator
      logger.coordinator.level = WARN
      logger.coordinator.name = org.apache.flink.runtime.source.coordinator
      logger.cdc.level = WARN
      logger.cdc.name = org.apache.flink.cdc
      logger.readers.level = WARN
      logger.readers.name = org.apache.flink.connector.base
      logger.kafka.level = WARN
      logger.kafka.name = org.apache.kafka
      logger.fetch.level = OFF
      logger.fetch.name = org.apache.kafka.clients.consumer.internals.CompletedFetch
      appender.console.name = Console
      appender.console.type = Console
      appender.console.layout.type = PatternLayout
      appender.console.layout.pattern = %d{ISO8601}{UTC}Z %-5p %c{1} %m%n

  jobManager:
    resource: {cpu: 0.5, memory: 1536m}
  taskManager:
    resource: {cpu: 2, memory: 2560m}

  podTemplate:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9249"
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 9999
        runAsGroup: 9999
        fsGroup: 9999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: flink-main-container
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          ports:
            - {name: metrics, containerPort: 9249}
          volumeMounts:
            - {name: state, mountPath: /var/lib/espelho}
            - {name: pipeline, mountPath: /etc/espelho/pipeline, readOnly: true}
            - {name: passwords, mountPath: /etc/espelho/passwords, readOnly: true}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: espelho-state}
        - name: pipeline
          configMap: {name: espelho-pipeline}
        - name: passwords
          secret: {secretName: espelho-passwords, defaultMode: 0440}
