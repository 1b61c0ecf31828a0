# shellcheck shell=bash
# The Debian 12 packages that Core Shield needs, and a way to get them. For sourcing.

# shellcheck disable=SC2034
product_packages=(
    g++ cmake ninja-build pkgconf clang bpftool
    libbpf-dev libsdbus-c++-dev libsystemd-dev libspdlog-dev nlohmann-json3-dev libcli11-dev
    libtomlplusplus-dev libprotozero-dev libzstd-dev libaudit-dev
    qt6-base-dev qt6-charts-dev libqt6opengl6-dev libgl-dev
    qt6-l10n-tools qt6-qpa-plugins qt6-wayland libqt6svg6 fonts-dejavu-core dbus-daemon dbus-bin polkitd
)

# The guest runs the host's own systemd, D-Bus and polkit.
# shellcheck disable=SC2034
guest_packages=(
    qemu-system-x86 busybox-static cpio kmod xz-utils python3
    systemd libpam-systemd dbus procps stress irqbalance strace auditd
)

# shellcheck disable=SC2034
lint_packages=(clang-format-19 clang-tidy-19 shellcheck flake8 appstream desktop-file-utils
    protobuf-compiler zstd) # These two check a recording against its description.

# shellcheck disable=SC2034
display_packages=(xvfb xauth weston)

# shellcheck disable=SC2034
benchmark_packages=(bpftrace libbpf-tools rt-tests clang-19 xvfb time)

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

# Installs those of its arguments that are missing, after naming them.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt here. Assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=()
    for package; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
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
