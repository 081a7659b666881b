# shellcheck shell=bash
# How Lathe's JVM is started, from a checkout, an archive and a pack alike.

say() { printf 'lathe: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# In the C locale the JVM cannot open a file whose name is not ASCII.
use_utf8() {
  [[ $OSTYPE == linux* ]] || return 0
  case ${LC_ALL:-${LC_CTYPE:-${LANG:-C}}} in C | POSIX) export LC_ALL=C.UTF-8 ;; esac
}

# exec_java JAVA_HOME ARGUMENTS...
exec_java() {
  local home=$1 extra
  shift
  local options=(
    --enable-native-access=ALL-UNNAMED
    # The limit on off-heap memory defaults to the heap's, and the usual quarter of the machine is
    # too little for large tensors. No limit at all would never prompt the collector to free them.
    -XX:MaxRAMPercentage=75
    # Starts fastest, and has no background threads to disturb timings.
    -XX:+UseSerialGC
    # The JVM logs to standard output, which is for results. A class archive that does not fit
    # only costs start-up time.
    -Xlog:disable '-Xlog:all=error,cds*=off,aot*=off:stderr'
  )
  # On Linux the JVM ignores TMPDIR.
  [[ -z ${TMPDIR:-} ]] || options+=("-Djava.io.tmpdir=$TMPDIR")
  read -r -a extra <<<"${LATHE_JAVA_OPTS:-}"
  use_utf8
  exec "$home/bin/java" "${options[@]}" ${extra[@]+"${extra[@]}"} "$@"
}
