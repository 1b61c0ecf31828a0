#pragma once

#include "system/process.h"

#include <tuple>

namespace coreshield {

/// A file's device and inode.
using FileId = std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>;

/// Empty unless it is a plain file. It asks no file server, which might not answer.
std::optional<FileId> identify(const Path& path);

/// Holds each exec of some files until it is let go, with fanotify.
///
/// The kernel lets all go when the fanotify descriptor closes. Only a child process has that, and
/// it keeps a timer that kills it when an exec has waited for too long, or when it has itself been
/// frozen. So no state of the helper, or of the child, holds a program for two seconds.
class ExecGate {
public:
    struct Start {
        Pid pid = 0;
        std::int32_t ticket = 0;
        std::array<std::uint32_t, 2> device{};
        std::uint64_t inode = 0;

        FileId file() const { return {device[0], device[1], inode}; }
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    explicit ExecGate(const std::vector<Path>& files);
    ExecGate(const ExecGate&) = delete;
    ExecGate& operator=(const ExecGate&) = delete;
    ~ExecGate();

    /// It is readable when take() will not wait.
    int fd() const { return line_.get(); }
    /// Empty if the child has ended, and so holds nothing any longer.
    std::optional<Start> take() const;
    void letGo(const Start& start) const;

private:
    FileDescriptor line_;
    pid_t child_ = 0;
};

} // namespace coreshield
