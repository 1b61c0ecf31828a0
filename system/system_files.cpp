#include "system/system_files.h"

#include "base/error.h"
#include "base/text.h"
#include "base/translation.h"

#include <algorithm>

namespace coreshield {
namespace {

namespace fs = std::filesystem;

/// A pipe or a device could block a reader, or never end.
bool isPlainFile(const Path& file) {
    constexpr std::uintmax_t largest = 32 << 20;
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) && fs::file_size(file, ignored) <= largest;
}

} // namespace

SystemFiles::SystemFiles(Path root)
    : root_(std::move(root)), isLive_(root_.lexically_normal() == "/") {
    if (!has("sys/devices/system/cpu/online")) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("doctor",
                             "%1 has no sys/devices/system/cpu/online, so it is no copy of a "
                             "machine. Make one with \"core-shieldctl doctor --capture\"."),
                   printable(root_.native())));
    }
    // The topology is read by code that trusts these.
    for (const char* pattern :
         {"sys/devices/system/cpu/*", "sys/devices/system/cpu/cpu*/topology/*",
          "sys/devices/system/cpu/cpu*/cache/index*/*", "sys/devices/cpu_*/cpus"}) {
        for (const Path& file : isLive_ ? std::vector<Path>{} : matching(pattern)) {
            if (std::error_code ignored;
                !isPlainFile(root_ / file) && !fs::is_directory(root_ / file, ignored)) {
                throw Error(
                    ErrorKind::InvalidArgument,
                    filled(
                        translate(
                            "doctor",
                            "%1 is not a plain file of at most 32 MiB. Remove it from the copy."),
                        printable((root_ / file).native())));
            }
        }
    }
}

bool SystemFiles::has(const Path& file) const {
    std::error_code ignored;
    return fs::exists(root_ / file, ignored);
}

std::optional<std::string> SystemFiles::whole(const Path& file) const {
    return isPlainFile(root_ / file) ? tryReadFile(root_ / file) : std::nullopt;
}

std::string SystemFiles::value(const Path& file) const {
    return printable(trimmed(whole(file).value_or("")), 4096);
}

std::vector<Path> SystemFiles::matching(const Path& pattern) const {
    std::vector<Path> found{{}};
    for (const Path& each : pattern) {
        const std::string& part = each.native();
        for (const Path& folder : std::exchange(found, {})) {
            for (const std::string& name :
                 part.ends_with('*') ? listFolder(root_ / folder) : std::vector{part}) {
                if (name.starts_with(cut(part, '*').first) && has(folder / name)) {
                    found.push_back(folder / name);
                }
            }
        }
    }
    // By length first, so that 9 comes before 10.
    std::ranges::sort(found, {}, [](const Path& file) {
        return std::pair(file.native().size(), std::string_view(file.native()));
    });
    return found;
}

std::map<std::string, Path> SystemFiles::tellingProcesses() const {
    std::map<std::string, Path> found;
    for (const std::string& pid : listFolder(root_ / "proc")) {
        const Path file = Path("proc") / pid / "comm";
        if (const std::string name = isDecimal(pid) ? value(file) : "";
            name == "irqbalance" || name == "auditd" || name == "kthreadd" || name == "rcuop/0" ||
            name == "rcuos/0") {
            found[name] = file;
        }
    }
    return found;
}

} // namespace coreshield
