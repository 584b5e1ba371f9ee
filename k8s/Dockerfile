# From the checkout's root, after mvn package:  docker build -f k8s/Dockerfile -t espelho:0.1.0 .
FROM flink:1.20-java17

# Lets state_dir be an s3:// URI. The image's opt folder has the other file systems.
RUN mkdir -p /opt/flink/plugins/s3-presto && cp /opt/flink/opt/flink-s3-fs-presto-*.jar /opt/flink/plugins/s3-presto/

# Folders in extra-jars are Flink plugins. Its jars go to usrlib, where they can use the job's own libraries.
COPY --chown=flink:flink extra-jars/ /opt/flink/plugins/
RUN mkdir -p /opt/flink/usrlib && find /opt/flink/plugins -maxdepth 1 -name '*.jar' -exec mv {} /opt/flink/usrlib/ \; \
 && find /opt/flink/plugins -mindepth 1 -type d -empty -delete

COPY --chown=flink:flink target/espelho.jar /opt/espelho/espelho.jar

# A numeric user id, so that Kubernetes can verify that it is not root.
USER 9999
