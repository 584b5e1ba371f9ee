# Starts Espelho's JVM, both in a checkout and in the release tarball.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
JAVA=${JAVA_HOME:+$JAVA_HOME/bin/}java

require() {
  command -v "$1" >/dev/null || { echo "Espelho needs $2, and $1 was not found. Install it and try again." >&2; exit 2; }
}

# Replaces this shell with a Java process, so that signals reach it.
exec_java() {
  # Extra jars come last, so that they cannot displace a library that Espelho was tested with.
  # Flink loads each folder among them as a plugin, and ignores the files.
  local extra=${ESPELHO_EXTRA_JARS:-$ROOT/extra-jars}
  local classpath=$1:$extra/*${ESPELHO_CLASSPATH:+:$ESPELHO_CLASSPATH} terminal=false
  shift
  if [ -t 1 ] && [ "${TERM:-dumb}" != dumb ]; then terminal=true; fi
  # Under a plain C locale, Java 17 cannot open a path that has an accent in it.
  case "${LC_ALL:-${LC_CTYPE:-${LANG:-C}}}" in C | POSIX) export LC_ALL=C.UTF-8 ;; esac
  local pages=
  if grep -qsE '\[(always|madvise)\]' /sys/kernel/mm/transparent_hugepage/enabled; then pages=-XX:+UseTransparentHugePages; fi
  # The heap starts at -Xmx if the machine has twice that much memory, because growing it costs full collections.
  # Flink's two Pekko timers tick every 10 ms by default, which is a third of an idle job's CPU.
  # The optimizing compiler waits 10 to 20 times as long as usual. Code that runs for each row gets there at once
  # anyway, and compiling the code that runs for each checkpoint took a quarter of a busy job's CPU.
  # Out of memory, the JVM crashes and exits with 1. ExitOnOutOfMemoryError would exit with 3, which verify uses.
  # shellcheck disable=SC2086 # ESPELHO_JAVA_OPTS is a list of words.
  FLINK_PLUGINS_DIR=$extra exec "$JAVA" -Xmx1g -XX:InitialRAMPercentage=50 -XX:+UseParallelGC $pages \
    -XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=6000 \
    -XX:Tier4CompileThreshold=200000 -XX:Tier4BackEdgeThreshold=400000 \
    -XX:+CrashOnOutOfMemoryError -XX:-CreateCoredumpOnCrash \
    --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED \
    -Dpekko.scheduler.tick-duration=50ms \
    -Dfile.encoding=UTF-8 -Despelho.terminal=$terminal -Despelho.root="$ROOT" \
    -Dlog4j.configurationFile="$ROOT/flink-conf/log4j-embedded.properties" \
    ${ESPELHO_JAVA_OPTS:-} -cp "$classpath" "$@"
}
