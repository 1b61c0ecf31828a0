#include "system/units.h"

#include "base/text.h"
#include "base/translation.h"

#include <algorithm>
#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr std::size_t containerIdSize = 64;

/// systemd writes a byte that a unit's name cannot have as \xNN.
std::string unescapedUnit(std::string_view name) {
    std::string text;
    while (!name.empty()) {
        unsigned char byte = 0;
        const bool isEscape =
            name.size() >= 4 && name.starts_with("\\x") &&
            std::from_chars(name.begin() + 2, name.begin() + 4, byte, 16).ptr == name.begin() + 4;
        text += isEscape ? static_cast<char>(byte) : name.front();
        name.remove_prefix(isEscape ? 4 : 1);
    }
    return text;
}

bool isHexadecimal(std::string_view text) {
    return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool hasProcesses(std::string_view unit) {
    return std::ranges::any_of(std::array{".service", ".scope", ".slice"},
                               [&](const char* type) { return unit.ends_with(type); });
}

/// libvirt leaves out of a cgroup's name what a host's name cannot have.
std::string asHostName(std::string name) {
    std::erase_if(name, [](unsigned char each) {
        return std::isalnum(each) == 0 && each != '-' && each != '.';
    });
    return name;
}

/// What the cgroup at the end of `path` is for.
std::optional<WorkloadName> subjectAt(const Path& path) {
    const std::string name = path.filename();
    const std::string stem = unescapedUnit(path.stem().native());
    if (constexpr std::string_view libvirt = "machine-qemu-"; stem.starts_with(libvirt)) {
        const std::string_view rest = std::string_view(stem).substr(libvirt.size());
        const auto [number, vm] = cut(rest, '-');
        return WorkloadName{WorkloadName::Kind::Vm,
                            printable(isDecimal(number) ? vm.value_or(rest) : rest, 64)};
    }
    if (path.parent_path() == "/qemu.slice" && isDecimal(stem)) { // Proxmox
        return WorkloadName{WorkloadName::Kind::Vm, "VM " + stem};
    }
    for (const std::string_view runtime : {"libpod-", "docker-", "crio-", "cri-containerd-", ""}) {
        if (stem.size() == runtime.size() + containerIdSize && stem.starts_with(runtime) &&
            isHexadecimal(stem.substr(runtime.size()))) {
            return WorkloadName{WorkloadName::Kind::Container, stem.substr(runtime.size())};
        }
    }
    return hasProcesses(name) ? std::optional(WorkloadName{WorkloadName::Kind::Unit, name})
                              : std::nullopt;
}

std::string managerOf(Uid user) {
    return fmt::format("/user.slice/user-{0}.slice/user@{0}.service", user);
}

/// Whether a manager makes the cgroups directly below this one.
bool isManagersOwn(const Path& path, std::optional<Uid> user) {
    const bool isBranch = path.extension() == ".slice" || path == "/docker" ||
                          path == "/libpod_parent" || (user && path == managerOf(*user));
    return path == "/" || (isBranch && isManagersOwn(path.parent_path(), user));
}

} // namespace

std::string completeUnitName(std::string_view typed) {
    constexpr std::size_t longestName = 255;
    const std::string_view name = trimmed(typed);
    const bool isPlain = std::ranges::all_of(name, [](unsigned char each) {
        return std::isalnum(each) != 0 ||
               std::string_view(":-_.\\@").find(static_cast<char>(each)) != std::string_view::npos;
    });
    if (name.empty() || name.size() > longestName || !isPlain) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("tasks",
                             "\"%1\" is not the name of a unit. See \"systemctl list-units\"."),
                   printable(name, 64)));
    }
    return hasProcesses(name) ? std::string(name) : fmt::format("{}.service", name);
}

std::string checkedContainerId(std::string_view typed) {
    constexpr std::size_t shortestId = 12;
    std::string id = lowerCase(trimmed(typed));
    if (id.size() < shortestId || id.size() > containerIdSize || !isHexadecimal(id)) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("tasks", "\"%1\" is not the ID of a container, which has 12 to 64 "
                                      "hexadecimal digits. See \"podman ps\" or \"docker ps\"."),
                   printable(typed, 64)));
    }
    return id;
}

std::optional<WorkloadName> tenantOf(std::string_view unitPath) {
    std::optional<WorkloadName> found;
    Path path;
    for (const Path& part : Path(unitPath)) {
        path /= part;
        if (const auto each = subjectAt(path);
            each && (!found || found->kind == WorkloadName::Kind::Unit)) {
            found = each;
        }
    }
    return found;
}

bool isCgroupOf(const WorkloadName& subject, std::string_view unitPath) {
    if (subject.kind == WorkloadName::Kind::Unit) {
        return Path(unitPath).filename() == subject.name;
    }
    const auto found = subjectAt(unitPath);
    if (!found || found->kind != subject.kind) {
        return false;
    }
    return subject.kind == WorkloadName::Kind::Container
               ? found->name.starts_with(subject.name)
               : asHostName(found->name) == asHostName(subject.name);
}

std::string cgroupNameOf(const WorkloadName& subject) {
    if (subject.kind != WorkloadName::Kind::Vm) {
        return subject.name;
    }
    std::string name = "machine-qemu";
    for (const char each : "--" + asHostName(subject.name)) {
        name += each == '-' ? "\\x2d" : std::string{each};
    }
    return name + ".scope";
}

std::vector<std::string> managedCgroups(std::optional<Uid> user) {
    std::vector<std::string> found{"/"};
    for (std::size_t index = 0; index < found.size(); ++index) {
        const Path parent = found[index];
        for (const std::string& name : isManagersOwn(parent, user)
                                           ? listFolder(unitFolder(parent.native()))
                                           : std::vector<std::string>{}) {
            if (subjectAt(parent / name) || isManagersOwn(parent / name, user)) {
                found.push_back(parent / name);
            }
        }
    }
    std::ranges::stable_partition(found, [&](const std::string& each) {
        return user && isWithin(parentOf(each), managerOf(*user));
    });
    return found;
}

std::optional<std::string> findRunning(const WorkloadName& subject, std::optional<Uid> user) {
    for (const std::string& cgroup : managedCgroups(user)) {
        if (isCgroupOf(subject, cgroup) && !processesOfUnit(cgroup).empty()) {
            return cgroup;
        }
    }
    return std::nullopt;
}

bool belongsTo(const WorkloadName& subject, std::optional<Uid> user, std::string_view unitPath) {
    for (Path path = unitPath; path.has_relative_path(); path = path.parent_path()) {
        if (isCgroupOf(subject, path.native()) && isManagersOwn(path.parent_path(), user)) {
            return true;
        }
    }
    return false;
}

} // namespace coreshield
