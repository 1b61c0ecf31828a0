# shellcheck shell=bash disable=SC2034
# The packages that Core Shield needs on Debian 12 and 13 and Ubuntu 24.04, and a way to get them. For sourcing.

# The helper and the command line.
core_packages=(
    g++ cmake ninja-build pkgconf clang
    libbpf-dev libsdbus-c++-dev libsystemd-dev libspdlog-dev nlohmann-json3-dev libcli11-dev
    libtomlplusplus-dev libprotozero-dev libzstd-dev libaudit-dev libdw-dev libpipewire-0.3-dev
    dbus-daemon dbus-bin polkitd
)
window_packages=(
    qt6-base-dev qt6-charts-dev libgl-dev qt6-l10n-tools qt6-qpa-plugins qt6-wayland fonts-dejavu-core
)
packaging_packages=(build-essential debhelper)

# shellcheck disable=SC1091
case $(source /etc/os-release && echo "${UBUNTU_CODENAME:-${VERSION_CODENAME-}}") in
bookworm)
    core_packages+=(bpftool)
    window_packages+=(libqt6opengl6-dev libqt6svg6)
    packaging_packages+=(systemd)
    ;;
noble) # Its bpftool comes with a kernel's tools. Any kernel's will do.
    core_packages+=(linux-tools-generic)
    window_packages+=(libqt6svg6)
    packaging_packages+=(systemd-dev)
    ;;
*)
    core_packages+=(bpftool)
    window_packages+=(qt6-svg-plugins)
    packaging_packages+=(systemd-dev)
    ;;
esac
product_packages=("${core_packages[@]}" "${window_packages[@]}")

# The guest runs the host's own systemd, D-Bus and polkit.
guest_packages=(
    qemu-system-x86 busybox-static cpio kmod xz-utils python3
    systemd libpam-systemd dbus procps stress irqbalance strace auditd python3-jeepney iproute2 hyperfine
)

lint_packages=(clang-format-19 clang-tidy-19 shellcheck flake8 appstream desktop-file-utils)
# These check the manual pages, the completions, a recording, and the eBPF programs for arm64.
check_packages=(man-db bash-completion zsh protobuf-compiler zstd linux-libc-dev-arm64-cross)
full_packages=(
    xvfb xauth weston git lintian mmdebstrap squashfs-tools-ng "${packaging_packages[@]}"
    g++-aarch64-linux-gnu qemu-system-arm qemu-user
)

quick_packages=(ccache mold)

fuzz_packages=(clang-19 libclang-rt-19-dev llvm-19)

benchmark_packages=(bpftrace libbpf-tools linux-perf rt-tests clang-19 xvfb time)

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This step needs root, and sudo is not installed. Run the script as root." >&2
        return 1
    fi
}

has_apt() {
    command -v apt-get >/dev/null
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# Installs those of its arguments that are missing, after naming them.
install_packages() {
    if ! has_apt; then
        echo "There is no apt here. Assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=()
    for package; do
        if ! is_installed "$package"; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        echo "Installing with apt: ${missing[*]}"
        as_root apt-get -qq update
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
    fi
}
