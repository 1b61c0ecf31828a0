#pragma once

#include "base/error.h"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <sys/types.h>
#include <utility>
#include <vector>

namespace coreshield {

using Path = std::filesystem::path;

class FileDescriptor {
public:
    FileDescriptor() = default;
    explicit FileDescriptor(int number) : number_(number) {}
    FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~FileDescriptor();

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_ = -1;
};

struct Pipe {
    static Pipe open();

    FileDescriptor reader;
    FileDescriptor writer;
};

/// Wakes a thread that polls `fd()`.
class EventFd {
public:
    EventFd();

    int fd() const { return fd_.get(); }
    void notify() const;
    void clear() const;

private:
    FileDescriptor fd_;
};

std::string readFile(const Path& path);
/// For files that may be absent or vanish, as those of a process do.
std::optional<std::string> tryReadFile(const Path& path);
/// The file without surrounding whitespace; empty if it cannot be read.
std::string readValue(const Path& path);
/// As /dev/stdout is, or the file that it is redirected to. /dev/null does not count.
bool isStandardOutput(const Path& file);
/// False, with errno set, if not all of it could be written.
bool writeAll(const FileDescriptor& file, std::string_view content);
/// "Cannot write `file`: <the text of `code`>."
Error cannotWrite(const Path& file, int code = errno);
/// Whether `name` leads to the open file.
bool isNamed(const FileDescriptor& file, const Path& name);
/// Empty if the folder is gone.
std::vector<std::string> listFolder(const Path& folder);

} // namespace coreshield
