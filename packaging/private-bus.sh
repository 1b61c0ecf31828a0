#!/bin/bash
# Usage: private-bus.sh COMMAND [ARGUMENT...]
#
# For machines with no system bus, such as containers and WSL2 without systemd. Starts a private
# dbus-daemon and polkitd, runs COMMAND against them, and stops them again, with the installed helper
# that the bus starts on demand. Stopping the helper releases whatever it protects.
#
# Run it as root. Under sudo, COMMAND runs as the user who called sudo.
set -euo pipefail
users_umask=$(umask)
umask 022

fail() {
    echo "private-bus.sh: $*" >&2
    exit 1
}

first_of() {
    local path
    for path; do
        if [[ -e $path ]]; then
            echo "$path"
            return
        fi
    done
    return 1
}

(($# > 0)) || fail "Name a command to run."
((EUID == 0)) || fail "The helper needs root. Run this with sudo."
polkitd=$(first_of /usr/lib/polkit-1/polkitd /usr/libexec/polkitd) || fail "Install polkitd."
activation=$(first_of /usr/{local/,}share/dbus-1/system-services/org.coreshield.Helper1.service) ||
    fail "Core Shield is not installed. Run packaging/quickstart.sh."

folder=$(mktemp -d /run/core-shield-bus.XXXXXX)
chmod 755 "$folder"
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$folder/socket
usual_socket=/run/dbus/system_bus_socket
bus_pid=""
polkit_pid=""

ask_bus() {
    dbus-send --system --print-reply=literal --dest=org.freedesktop.DBus /org/freedesktop/DBus \
        "org.freedesktop.DBus.$1" "${@:2}" 2>/dev/null
}

# Retries a command for up to a minute.
await() {
    for _ in {1..600}; do
        "$@" >/dev/null && return
        sleep 0.1
    done
    return 1
}

has_ended() {
    [[ $(cat "/proc/$1/stat" 2>/dev/null) != *") "[^Z]* ]]
}

stop() {
    local pid
    for pid in "$(ask_bus GetConnectionUnixProcessID string:org.coreshield.Helper1 | awk '{ print $2 }')" \
        "$polkit_pid" "$bus_pid"; do
        if [[ -n $pid ]] && kill "$pid" 2>/dev/null; then
            await has_ended "$pid" || echo "private-bus.sh: Process $pid is still running." >&2
        fi
    done
    if [[ $(readlink $usual_socket) == "$folder/socket" ]]; then
        rm $usual_socket
    fi
    rm -rf "$folder"
}
trap stop EXIT

# The policy is the standard system bus's, plus that of the two services. With no service helper,
# the bus starts the helper itself, as root.
mkdir "$folder/services"
cp "$activation" "$folder/services/"
cat >"$folder/bus.conf" <<CONF
<busconfig>
  <type>system</type>
  <listen>$DBUS_SYSTEM_BUS_ADDRESS</listen>
  <auth>EXTERNAL</auth>
  <servicedir>$folder/services</servicedir>
  <policy context="default">
    <allow user="*"/>
    <deny own="*"/>
    <deny send_type="method_call"/>
    <allow send_type="signal"/>
    <allow send_requested_reply="true" send_type="method_return"/>
    <allow send_requested_reply="true" send_type="error"/>
    <allow receive_type="*"/>
    <allow send_destination="org.freedesktop.DBus" send_interface="org.freedesktop.DBus"/>
    <deny send_destination="org.freedesktop.DBus" send_interface="org.freedesktop.DBus"
          send_member="UpdateActivationEnvironment"/>
  </policy>
  <include>/usr/share/dbus-1/system.d/org.freedesktop.PolicyKit1.conf</include>
  <include>/usr/share/dbus-1/system.d/org.coreshield.Helper1.conf</include>
</busconfig>
CONF

# They get sessions of their own, so that Ctrl-C reaches COMMAND alone.
setsid dbus-daemon --config-file="$folder/bus.conf" --nofork --nosyslog </dev/null &>>"$folder/log" &
bus_pid=$!
await ask_bus GetId || fail "dbus-daemon did not start: $(cat "$folder/log")"
setsid "$polkitd" --no-debug </dev/null &>>"$folder/log" &
polkit_pid=$!
await ask_bus GetNameOwner string:org.freedesktop.PolicyKit1 ||
    fail "polkitd did not start: $(cat "$folder/log")"

if [[ ${SUDO_UID:-0} != 0 ]]; then
    # polkit's password checker clears its environment, and so looks for the bus here alone.
    mkdir -p "$(dirname $usual_socket)"
    ln -s "$folder/socket" $usual_socket ||
        echo "private-bus.sh: Passwords will be refused until that file is removed." >&2
    umask "$users_umask"
    setpriv --reuid "$SUDO_UID" --regid "${SUDO_GID:?}" --init-groups \
        env HOME="$(getent passwd "$SUDO_UID" | cut -d: -f6)" USER="${SUDO_USER:?}" "$@"
else
    "$@"
fi
