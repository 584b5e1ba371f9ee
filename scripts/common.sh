# Shared functions: build the jar, run a class from src/lab, and set up Flink's environment.
# shellcheck shell=bash

source "$(dirname "${BASH_SOURCE[0]}")/java.sh"
JAR=$ROOT/target/espelho.jar

is_stale() {
  [ ! -f "$JAR" ] || [ ! -f "$ROOT/target/lab.classpath" ] ||
    [ -n "$(find "$ROOT/pom.xml" "$ROOT/src/main" "$ROOT/src/lab" -newer "$JAR" -print -quit)" ]
}

build_if_stale() {
  require "$JAVA" "Java 17 or later"
  is_stale || return 0
  require mvn "Maven to build its jar"
  echo "Building target/espelho.jar..." >&2
  local output
  if ! output=$(cd "$ROOT" && mvn -B -q -Dquick -DskipTests package 2>&1); then
    printf '%s\nThe build failed.\n' "$output" >&2
    exit 2
  fi
}

# Runs a main class from src/lab, with the job jar ahead of its bundled libraries on the class path.
exec_lab() {
  exec_java "$JAR:$ROOT/target/test-classes:$(cat "$ROOT/target/lab.classpath")" "$@"
}

# Points Flink's own scripts at the cluster in FLINK_CONF_DIR, or else at the one in flink-conf.
use_flink() {
  FLINK_HOME=$("$ROOT/scripts/flink-home")
  export FLINK_HOME
  export FLINK_CONF_DIR=${FLINK_CONF_DIR:-$ROOT/flink-conf}
  export FLINK_LOG_DIR=${FLINK_LOG_DIR:-$ROOT/.cluster}
  export FLINK_PID_DIR=$FLINK_LOG_DIR
  mkdir -p "$FLINK_LOG_DIR"
}

usage() {
  echo "Usage: scripts/$(basename "$0") $1" >&2
  exit 2
}
