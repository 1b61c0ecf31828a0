# shellcheck shell=bash
# Putting Core Shield on this machine, and taking it off. For sourcing, after packages.sh.

# Lists the files of a plain install, which is what a machine without dpkg gets.
record=/usr/local/share/core-shield/installed-files

has_system_bus() {
    dbus-send --system --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId &>/dev/null
}

has_systemd() {
    [[ -d /run/systemd/system ]]
}

reload_services() {
    if has_systemd; then
        as_root systemctl daemon-reload
    fi
    if has_system_bus; then
        as_root dbus-send --system --print-reply --dest=org.freedesktop.DBus / \
            org.freedesktop.DBus.ReloadConfig >/dev/null
    fi
}

# Protection stays in force.
renew_helper() {
    reload_services
    if has_systemd; then
        as_root systemctl try-restart core-shield-helper.service
        as_root systemctl start core-shield-rules.path core-shield-rules.service
    fi
}

# Those that a package has since taken over stay.
delete_plain_files() {
    local file files folders=("$(dirname $record)")
    mapfile -t files <$record
    for file in "${files[@]}"; do
        if [[ $file == /usr/local/* ]] || ! is_installed core-shield-cli; then
            as_root rm -f "$file"
        fi
        if [[ $file == /usr/local/*/core-shield/* ]]; then
            folders+=("${file%%/core-shield/*}/core-shield")
        fi
    done
    as_root rm -rf "${folders[@]}"
}

# install_plainly BUILD_FOLDER
install_plainly() {
    as_root cmake --install "$1" --strip >/dev/null
    as_root install -D -m 644 "$1/install_manifest.txt" $record
    as_root rm "$1/install_manifest.txt" # It is root's, and would stop the user's own installs.
    renew_helper
}

# install_debs FILE...: they replace a plain install, which would hide them.
install_debs() {
    as_root dpkg --install "$@" >/dev/null
    if [[ -e $record ]]; then
        delete_plain_files
        renew_helper
    fi
}

uninstall_plain() {
    # Stopping the helper releases every core.
    if has_systemd; then
        as_root systemctl stop core-shield-rules.path core-shield-helper.service
    elif [[ -d /run/core-shield ]] && ! as_root flock --nonblock /run/core-shield true; then
        echo "The helper is running. Run 'core-shieldctl release', close its clients, and try again." >&2
        return 1
    fi
    # One that has crashed leaves its journal.
    if as_root test -e /run/core-shield/journal.json; then
        as_root /usr/local/libexec/core-shield-helper --recover
    fi
    delete_plain_files
    as_root rm -rf /{run,var/lib}/core-shield
    reload_services
}

uninstall() {
    if [[ ! -e $record ]] && ! is_installed core-shield-cli; then
        echo "Core Shield is not installed here, as a package or by this script."
        return
    fi
    if [[ -e $record ]]; then
        uninstall_plain
    fi
    if is_installed core-shield; then
        as_root dpkg --remove core-shield >/dev/null
    fi
    if is_installed core-shield-cli; then
        as_root dpkg --remove core-shield-cli >/dev/null
    fi
    echo "Core Shield is removed. The packages that it needed are still installed."
    if [[ -e /etc/core-shield/rules.toml ]]; then
        echo "Your saved rules are kept, in /etc/core-shield."
    fi
}
