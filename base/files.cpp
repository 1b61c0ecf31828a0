#include "base/files.h"

#include "base/text.h"

#include <array>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

namespace coreshield {
namespace {

bool isOpenAs(int descriptor, const Path& name) {
    struct stat named{};
    struct stat opened{};
    return stat(name.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

} // namespace

FileDescriptor::~FileDescriptor() {
    if (number_ >= 0) {
        const int saved = errno; // Callers report errno after their descriptor has gone.
        close(number_);
        errno = saved;
    }
}

Pipe Pipe::open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw Error::system("Cannot make a pipe");
    }
    return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

EventFd::EventFd() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_) {
        throw Error::system("Cannot make an eventfd");
    }
}

void EventFd::notify() const {
    eventfd_write(fd_.get(), 1);
}

void EventFd::clear() const {
    eventfd_t rings = 0;
    eventfd_read(fd_.get(), &rings);
}

std::optional<std::string> tryReadFile(const Path& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        return std::nullopt;
    }
    std::string content;
    std::array<char, 4096> block{};
    while (true) {
        const auto count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
        if (count <= 0) {
            return count == 0 ? std::optional(std::move(content)) : std::nullopt;
        }
        content.append(block.data(), static_cast<std::size_t>(count));
    }
}

std::string readFile(const Path& path) {
    auto content = tryReadFile(path);
    if (!content) {
        const int code = errno;
        throw Error::system("Cannot read " + printable(path.native()), code);
    }
    return std::move(*content);
}

std::string readValue(const Path& path) {
    return std::string(trimmed(tryReadFile(path).value_or("")));
}

bool isStandardOutput(const Path& file) {
    return isOpenAs(STDOUT_FILENO, file) && file != "/dev/null";
}

bool writeAll(const FileDescriptor& file, std::string_view content) {
    while (!content.empty()) {
        const auto count = TEMP_FAILURE_RETRY(write(file.get(), content.data(), content.size()));
        if (count <= 0) {
            return false;
        }
        content.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
}

Error cannotWrite(const Path& file, int code) {
    return Error::system("Cannot write " + printable(file.native()), code);
}

bool isNamed(const FileDescriptor& file, const Path& name) {
    return isOpenAs(file.get(), name);
}

std::vector<std::string> listFolder(const Path& folder) {
    std::vector<std::string> names;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
         entry.increment(failure)) {
        names.push_back(entry->path().filename());
    }
    return names;
}

} // namespace coreshield
