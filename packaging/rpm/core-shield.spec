# For Fedora. docs/start/installing.md says how to build it, and how far it has been checked.
Name:           core-shield
Version:        0.1.0
Release:        1%{?dist}
Summary:        See what disturbs a CPU core, and keep it off
License:        GPL-3.0-only AND GPL-2.0-or-later AND CC0-1.0
Source:         %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc-c++ cmake ninja-build clang bpftool
BuildRequires:  pkgconfig(libbpf) pkgconfig(sdbus-c++) pkgconfig(libsystemd) pkgconfig(audit) pkgconfig(libzstd)
BuildRequires:  pkgconfig(libdw) pkgconfig(libpipewire-0.3)
BuildRequires:  spdlog-devel json-devel cli11-devel tomlplusplus-devel protozero-devel
BuildRequires:  qt6-qtbase-devel qt6-qtcharts-devel qt6-linguist
Requires:       %{name}-cli%{?_isa} = %{version}-%{release}
Requires:       qt6-qtsvg%{?_isa}
Recommends:     qt6-qtwayland%{?_isa}

%global units %{_prefix}/lib/systemd/system
%global purpose Core Shield shows live who takes time from a CPU core, protects the core in\
one click, and lists the programs that it then keeps off.

%description
%{purpose}

This package has the desktop program.

%package cli
Summary:        Helper and command line of Core Shield
Requires:       dbus polkit systemd

%description cli
%{purpose}

This package has core-shieldctl, and the root helper that D-Bus starts on
demand and polkit guards. It needs no Qt.

%prep
%autosetup

%build
%{?set_build_flags}
cmake -S . -B objects -G Ninja -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBEXECDIR=%{_libexecdir}
cmake --build objects %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install objects

# A running helper is restarted, which keeps its protections.
%posttrans cli
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart core-shield-helper.service
    systemctl start core-shield-rules.path core-shield-rules.service
fi || :

# Removal releases every core, which is what a helper does when it is stopped. The mask keeps an open
# window from starting it again. A helper that has crashed leaves its journal.
%preun cli
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl --quiet mask --runtime core-shield-helper.service
    systemctl stop core-shield-rules.path core-shield-rules.service core-shield-helper.service
    [ ! -e /run/core-shield/journal.json ] || %{_libexecdir}/core-shield-helper --recover
fi || :

%postun cli
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    rm -rf /run/core-shield /run/systemd/system/core-shield-helper.service
    systemctl daemon-reload
fi || :

%files
%{_bindir}/core-shield
%{_datadir}/core-shield/
%{_datadir}/applications/org.coreshield.CoreShield.desktop
%{_datadir}/metainfo/org.coreshield.CoreShield.metainfo.xml
%{_datadir}/icons/hicolor/scalable/apps/org.coreshield.CoreShield.svg
%{_datadir}/bash-completion/completions/core-shield
%{_datadir}/zsh/site-functions/_core-shield
%{_mandir}/man1/core-shield.1*

%files cli
%license LICENSE
%{_bindir}/core-shieldctl
%{_libexecdir}/core-shield-helper
%{_includedir}/core-shield/
%{units}/core-shield-*
%{units}/multi-user.target.wants/core-shield-*
%{_datadir}/dbus-1/*/org.coreshield.Helper1.*
%{_datadir}/polkit-1/actions/org.coreshield.policy
%{_datadir}/bash-completion/completions/core-shieldctl
%{_datadir}/zsh/site-functions/_core-shieldctl
%{_datadir}/doc/core-shield/
%{_mandir}/man1/core-shieldctl.1*
%{_mandir}/man8/core-shield-helper.8*
