# shellcheck shell=bash
# Finds or installs a JDK. Written for bash 3.2, which macOS ships.

ROOT=$(CDPATH='' cd -P -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/jvm.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/jvm.sh"

JDK_VERSION=25
TOOLS=${LATHE_TOOLS:-${XDG_CACHE_HOME:-${HOME:-$ROOT/target}/.cache}/lathe-tools}
[[ $TOOLS == /* ]] || TOOLS=$PWD/$TOOLS

# lock FILE MESSAGE: held until the calling subshell ends, however it ends. It is descriptor 9,
# which commands that may leave a process behind should close.
lock() {
  mkdir -p -- "$(dirname -- "$1")"
  exec 9>>"$1"
  if command -v flock >/dev/null; then
    flock -n 9 || { say "$2" && flock 9; }
  else
    perl -e 'open(my $lock, ">>&=", 9) or die $!; flock($lock, 2) or die $!'
  fi
}

# is_jdk HOME [PROGRAM]
is_jdk() {
  [[ -x $1/bin/${2:-javac} && -r $1/release ]] || return 1
  [[ $(<"$1/release") =~ JAVA_VERSION=\"([0-9]+) ]] && ((BASH_REMATCH[1] >= JDK_VERSION))
}

# find_jdk [PROGRAM]: prints the home of a JDK that is new enough, or fails. With `java` for the
# program, a runtime without a compiler will do.
# shellcheck disable=SC2120 # The archive's launcher names one.
find_jdk() {
  local program=${1:-javac} homes=("${JAVA_HOME:-}") parents parent home found
  local usual=/usr/lib/jvm:/usr/java:/opt:/opt/java:/Library/Java/JavaVirtualMachines
  usual+=:/opt/homebrew/opt:${HOME:-}/.sdkman/candidates/java:${HOME:-}/.jdks
  usual+=:${HOME:-}/.asdf/installs/java:${HOME:-}/.local/share/mise/installs/java
  if found=$(command -v "$program") && found=$(readlink -f -- "$found" 2>/dev/null); then
    homes+=("${found%/bin/*}")
  fi
  [[ -z ${CONDA_PREFIX:-} ]] || homes+=("$CONDA_PREFIX/lib/jvm")
  [[ ! -e $TOOLS/jdk/complete ]] || homes+=("$TOOLS/jdk/lib/jvm")
  IFS=: read -r -a parents <<<"${LATHE_JDK_PATH:-$usual}"
  for parent in "${parents[@]}"; do
    homes+=("$parent"/* "$parent"/*/Contents/Home "$parent"/*/libexec/openjdk.jdk/Contents/Home)
  done
  for home in "${homes[@]}"; do
    if [[ -n $home ]] && is_jdk "$home" "$program"; then
      (CDPATH='' cd -- "$home" && pwd)
      return
    fi
  done
  return 1
}

# Prints the conda-family tool to use, or fails. Their shell hooks export the last two.
find_conda() {
  local tool
  for tool in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    if [[ -n $tool ]] && type -P "$tool"; then return; fi
  done
  return 1
}

# conda_create PREFIX PACKAGES...: replaces PREFIX.
conda_create() {
  local prefix=$1
  shift
  rm -rf -- "$prefix"
  "$(find_conda)" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" \
    </dev/null >&2 9>&-
}

install_jdk() (
  local advice="install JDK $JDK_VERSION or later (https://adoptium.net) and set JAVA_HOME to it"
  find_conda >/dev/null || die "no JDK $JDK_VERSION found: $advice"
  lock "$TOOLS/jdk.lock" "waiting for another process that is installing a JDK"
  if find_jdk >/dev/null; then return; fi
  say "no JDK $JDK_VERSION found: installing conda-forge's openjdk=$JDK_VERSION in $TOOLS/jdk"
  if ! conda_create "$TOOLS/jdk" "openjdk=$JDK_VERSION" || ! is_jdk "$TOOLS/jdk/lib/jvm"; then
    die "that failed: $advice"
  fi
  touch "$TOOLS/jdk/complete"
)

use_jdk() {
  local home
  if ! home=$(find_jdk); then
    install_jdk
    home=$(find_jdk)
  fi
  export JAVA_HOME=$home
}
