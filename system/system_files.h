#pragma once

#include "base/files.h"

#include <map>

namespace coreshield {

/// The /proc and /sys of this machine, or a copy of another's. Paths are relative.
class SystemFiles {
public:
    /// In a copy, the list of the CPUs that were protected.
    static constexpr const char* protectedFile = "protected-cpus";

    /// Throws if `root` is no such copy.
    explicit SystemFiles(Path root);

    const Path& root() const { return root_; }
    bool isLive() const { return isLive_; }
    bool has(const Path& file) const;
    /// Empty unless it is a plain file of at most 32 MiB.
    std::optional<std::string> whole(const Path& file) const;
    /// Trimmed and printable; empty if it is not there.
    std::string value(const Path& file) const;
    /// Those that fit, in order. A part of `pattern` may end in *.
    std::vector<Path> matching(const Path& pattern) const;
    /// The file that holds each process's name, for irqbalance, auditd and the kernel threads that
    /// matter.
    std::map<std::string, Path> tellingProcesses() const;

private:
    Path root_;
    bool isLive_;
};

} // namespace coreshield
