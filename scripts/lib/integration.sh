# shellcheck shell=bash
# Runs programs that use an integration which ./lathe leaves out.

# shellcheck source=scripts/lib/build.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/build.sh"

# integration_java NAME ARGUMENTS...: java with the class path of integrations/NAME's tests.
integration_java() {
  local name=$1 dist=$ROOT/integrations/$1/target/dist
  shift
  use_jdk
  lib=$(mktemp -d)
  trap 'rm -rf "$lib"' EXIT
  (
    lock_build
    say "building lathe-$name"
    package -pl "integrations/$name" -am -Dmaven.test.skip
    cp "$dist/lathe-$name.jar" "$lib"
    jars_in "$dist/test.classpath" | while IFS= read -r jar; do
      # The next build rewrites our own jars in place.
      if [[ $jar == */target/dist/* ]]; then cp "$jar" "$lib"; else ln -sf "$jar" "$lib"; fi
    done
  )
  (exec_java "$JAVA_HOME" -cp "$lib/*" "$@")
}
