# shellcheck shell=bash
# Unpacks on first use, into folders named by content, so that an earlier pack's are never used.

shopt -s inherit_errexit
PACK=$(CDPATH='' cd -P -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/lib/jvm.sh
source "$PACK/jvm.sh"

UNPACKED=${LATHE_UNPACK:-${TMPDIR:-/tmp}/lathe-unpacked-$UID}
(umask 077 && mkdir -p -- "$UNPACKED")
[[ -O $UNPACKED ]] || die "$UNPACKED belongs to another user: set LATHE_UNPACK to another folder"

# Prints the folder that holds the named archive's files. It appears whole or not at all.
unpacked() {
  local folder partial
  folder=$UNPACKED/$1-$(<"$PACK/$1.key")
  if [[ ! -d $folder ]]; then
    partial=$(mktemp -d "$folder.XXXXXX")
    if command -v xz >/dev/null; then
      tar --no-same-owner -xJf "$PACK/$1.tar.xz" -C "$partial"
    else
      python3 -W ignore -m tarfile -e "$PACK/$1.tar.xz" "$partial" >&2
    fi
    # The JDK's class archive halves start-up time, and is quicker to make than to carry.
    [[ $1 != runtime ]] || (exec_java "$partial" -Xshare:dump) >/dev/null 2>&1 || true
    mv -T "$partial" "$folder" 2>/dev/null || rm -rf "$partial" # Another process was first.
  fi
  printf '%s\n' "$folder"
}

RUNTIME=$(unpacked runtime)
LATHE=$(unpacked lathe)
CLASS_PATH="${LATHE_CLASSPATH:+$LATHE_CLASSPATH:}$LATHE/jars/*:$(unpacked libraries)/*"

add_tests() {
  local classes
  TEST_CLASSES=''
  for classes in "$LATHE"/tests/*/; do TEST_CLASSES+=${TEST_CLASSES:+:}$classes; done
  CLASS_PATH+=":$TEST_CLASSES:$LATHE/tests/*:$(unpacked test-libraries)/*"
}

exec_packed_java() { exec_java "$RUNTIME" -cp "$CLASS_PATH" "$@"; }
