# shellcheck shell=bash
# What tools/run and tools/test share: installing packages and building. Silent when there is
# nothing to do, and never writes to standard output.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
builds=$(realpath -m "${SEGUE_BUILD_DIR:-$root/build}")

# Debian package names. PACKAGE=PROGRAM is not needed if PROGRAM is on the PATH.
build_packages=(
    gcc="${CC:-cc}" libc6-dev meson=meson ninja-build=ninja pkg-config=pkg-config python3=python3
    opencl-c-headers ocl-icd-libopencl1 libclblast-dev pocl-opencl-icd
    libvulkan-dev glslc=glslc mesa-vulkan-drivers
    libxxhash-dev libzip-dev libjansson-dev libcsv-dev zlib1g-dev libminimap2-dev
)

say() {
    echo "segue: $*" >&2
}

has() {
    command -v "$1" >/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

missing_packages() {
    local installed="" entry
    if has dpkg-query; then
        installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${@%%=*}" 2>/dev/null) || :
    fi
    for entry in "$@"; do
        [[ $entry == *=* ]] && has "${entry#*=}" && continue
        grep -qxF "installed ${entry%%=*}" <<<"$installed" || echo "${entry%%=*}"
    done
}

apt_install() {
    local package offered=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
    say "installing $*"
    as_root "${apt[@]}" update || say "going on with the package lists at hand"
    for package in "$@"; do
        if apt-cache show "$package" 2>/dev/null | grep '^Version:' >/dev/null; then
            offered+=("$package")
        else
            say "this release has no package $package"
        fi
    done
    # With -y alone, apt would remove the user's packages that conflict with these.
    ((${#offered[@]})) && as_root "${apt[@]}" install -y --no-remove --no-install-recommends "${offered[@]}"
}

# A failure is not final: the build finds out whether what is missing was installed another way.
install_packages() {
    mkdir -p "$builds"
    {
        flock 9
        mapfile -t missing < <(missing_packages "$@")
        if ((${#missing[@]})) && has apt-get; then
            apt_install "${missing[@]}" </dev/null >&2 || say "could not install ${missing[*]}"
            mapfile -t missing < <(missing_packages "$@")
        fi
    } 9>"$builds/packages.lock"
}

# Prints a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || {
        echo "$output" >&2
        return 1
    }
}

# build NAME MESON_OPTION...: brings $builds/NAME up to date; or, if it is set, only
# the array $targets.
build() {
    local name=$1 folder=$builds/$1
    shift
    local settings="$root ${CC:-} $*"
    local ninja=(ninja -C "$folder" ${targets[@]+"${targets[@]}"})
    {
        flock 9
        if [[ $(cat "$folder/settings" 2>/dev/null) != "$settings" ]]; then
            say "configuring $folder"
            rm -rf "${builds:?}/$name"
            if ! quietly meson setup "$folder" "$root" "$@"; then
                ((${#missing[@]} == 0)) || say "install these (Debian's names): ${missing[*]}"
                return 1
            fi
            echo "$settings" >"$folder/settings"
        fi
        if [[ $("${ninja[@]}" -n 2>&1) != *"no work to do"* ]]; then
            say "building in $folder"
            if [[ -t 2 ]]; then "${ninja[@]}" >&2; else quietly "${ninja[@]}"; fi
        fi
    } 9>"$folder.lock"
}
