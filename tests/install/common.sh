# shellcheck shell=bash
# What the checks here share. They work in $work, outside the checkout.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../tools/setup.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    say "$@"
    exit 1
}

# segments PROGRAM DEVICE: it is examples/segment.c, and must find the right answer.
segments() {
    diff <("$@") - <<<$'[0, 5) quiet\n[5, 9) loud\n[9, 12) quiet' || fail "$* went wrong"
}

# has_only TOOL BACKEND...: it lists devices of just these; and passes a selftest if it is one.
has_only() {
    local tool=$1 listed
    shift
    listed=$("$tool" devices | grep -oE ' (opencl|vulkan):[0-9]' | tr -d ' :0-9' | sort -u | xargs)
    [[ $listed == "$*" ]] || fail "the tool has devices of '$listed'; expected '$*'"
    (($# > 1)) || quietly "$tool" selftest --device auto --only plain
}
