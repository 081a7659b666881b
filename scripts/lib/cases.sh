# shellcheck shell=bash
# ONNX's node conformance cases, from a release whose package ships them as files.

# shellcheck source=scripts/lib/build.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/build.sh"

ONNX_WITH_CASES=1.21.0

# Sets LATHE_ONNX_CASES unless it is set, installing the cases with pip on first use.
use_onnx_cases() {
  [[ -z ${LATHE_ONNX_CASES:-} ]] || return 0
  export LATHE_ONNX_CASES=$TOOLS/onnx-$ONNX_WITH_CASES-cases
  install_onnx_cases
}

install_onnx_cases() (
  lock "$LATHE_ONNX_CASES.lock" "waiting for another process that is installing ONNX's cases"
  [[ ! -d $LATHE_ONNX_CASES ]] || return 0
  say "installing the conformance cases of onnx $ONNX_WITH_CASES in $LATHE_ONNX_CASES"
  local package=$LATHE_ONNX_CASES.partial
  rm -rf "$package"
  PIP_ROOT_USER_ACTION=ignore "${LATHE_PYTHON:-python3}" -m pip install -q --no-deps --no-compile \
    --only-binary :all: --target "$package" "onnx==$ONNX_WITH_CASES"
  mv "$package/onnx/backend/test/data/node" "$LATHE_ONNX_CASES"
  rm -rf "$package"
)
