# shellcheck shell=bash
# Builds Lathe for running. Each build is a new folder that is never changed, so that a process
# keeps its jars while the checkout is rebuilt.

# shellcheck source=scripts/lib/jdk.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/jdk.sh"

BUILDS=$ROOT/target/builds

maven() { (cd "$ROOT" && ./mvnw -B --no-transfer-progress "$@" 9>&-); }

lock_build() { lock "$BUILDS/lock" "waiting for another process that is building"; }

# Maven leaves the copy of a resource that was deleted or renamed, in the jar too. The other copies
# of main resources stay: a jar that is made again has all that depends on it compiled again.
drop_stale_resources() {
  local dist copy
  for dist in "$ROOT"/{,integrations/}*/target/dist; do
    find "$dist/test-classes" -type f ! -name '*.class' -delete 2>/dev/null || true
    while IFS= read -r copy; do
      [[ -e $dist/../../src/main/resources/${copy#"$dist/classes/"} ]] || rm -f "$copy" "$dist"/*.jar
    done < <(find "$dist/classes" -type f ! -name '*.class' 2>/dev/null)
  done
}

# Compiles the jars under the dist profile. The caller holds the build lock.
package() {
  local log=$BUILDS/maven.log
  drop_stale_resources
  if ! maven -q -Pdist package "$@" </dev/null >"$log" 2>&1; then
    head -n 40 "$log" >&2
    die "the build failed: the whole log is $log"
  fi
}

# Prints the jars that the CLI runs with, one a line.
runtime_jars() {
  printf '%s\n' "$ROOT/lathe-cli/target/dist/lathe-cli.jar"
  jars_in "$ROOT/lathe-cli/target/dist/runtime.classpath"
}

jars_in() { tr : '\n' <"$1" | grep .; }

# Sets BUILD to the latest build; fails if there is none or a source has changed since it began.
# Folders count as sources, since their times show deleted files.
current_build() {
  [[ -r $BUILDS/current ]] || return 1
  BUILD=$BUILDS/$(<"$BUILDS/current")
  [[ -e $BUILD/started && -z $(find "$ROOT/pom.xml" "$ROOT"/{,integrations/}*/{pom.xml,src/main} \
    -newer "$BUILD/started" -print -quit 2>/dev/null) ]]
}

new_build() (
  lock_build
  if current_build; then return; fi
  say "building (only needed when the sources have changed)"
  local build jar
  build=$(mktemp -d "$BUILDS/build.XXXXXX")
  chmod 755 "$build"
  touch "$build/started"
  package -pl lathe-cli -am -Dmaven.test.skip
  mkdir "$build/lib"
  runtime_jars | while IFS= read -r jar; do
    # Maven rewrites our own jars in place; the others can share their disk space.
    if [[ $jar == */target/dist/* ]] || ! ln "$jar" "$build/lib" 2>/dev/null; then
      cp "$jar" "$build/lib"
    fi
  done
  # An archive of the classes that every command loads shortens start-up, and is not essential.
  (exec_java "$JAVA_HOME" "-XX:ArchiveClassesAtExit=$build/classes.jsa" -cp "$build/lib/*" \
    io.lathe.internal.cli.Main --help) </dev/null >/dev/null 2>&1 || true
  # A replaced build stays for a day, for the processes that may still be using it.
  [[ ! -d ${BUILD:-} ]] || touch "$BUILD"
  basename "$build" >"$BUILDS/current.new"
  mv "$BUILDS/current.new" "$BUILDS/current"
  find "$BUILDS" -maxdepth 1 -name 'build.*' -mtime +0 -exec rm -rf {} +
)

use_build() {
  if current_build; then return; fi
  new_build
  BUILD=$BUILDS/$(<"$BUILDS/current")
}
