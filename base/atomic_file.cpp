#include "base/atomic_file.h"

#include "base/error.h"
#include "base/text.h"
#include "base/translation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// The same for each attempt, so that two of them meet, and one clears what a killed one left.
Path hiddenNameOf(const Path& file) {
    constexpr std::size_t longestName = 200; // It leaves room for the rest.
    std::string name = file.filename();
    if (name.size() > longestName) {
        name = fmt::format("{}{:x}", name.substr(0, longestName), std::hash<std::string>{}(name));
    }
    return file.parent_path() / fmt::format(".{}.{}.part", name, geteuid());
}

Error inUse(const Path& file) {
    return {ErrorKind::Conflict,
            filled(translate("files", "%1 is in use: another program is still writing it. Choose "
                                      "another file, or wait for that to end."),
                   printable(file.native()))};
}

FileDescriptor openToLock(const Path& file, int access) {
    return FileDescriptor(open(file.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

bool isLockedElsewhere(const FileDescriptor& file, int kind) {
    return flock(file.get(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool isBeingWritten(const Path& file) {
    return isLockedElsewhere(openToLock(file, O_RDONLY), LOCK_SH);
}

} // namespace

std::optional<Access> Access::of(const Path& file) {
    struct stat inode{};
    if (stat(file.c_str(), &inode) != 0) {
        return std::nullopt;
    }
    const bool hasList = getxattr(file.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
    return Access{inode.st_mode & (hasList ? 0600 : 0666), inode.st_gid};
}

Access Access::operator&(const Access& other) const {
    // Where all may read, so may the members of any group.
    const auto groupThatMatters = [](const Access& each) {
        return (each.mode & S_IROTH) != 0 ? std::nullopt : each.group;
    };
    const auto mine = groupThatMatters(*this);
    const auto theirs = groupThatMatters(other);
    const mode_t barred = mine && theirs && mine != theirs ? S_IRWXG : 0;
    return {mode & other.mode & ~barred, mine ? mine : theirs};
}

void AtomicFile::requireFinished(const Path& file) {
    if (isBeingWritten(file)) {
        throw inUse(file);
    }
}

void AtomicFile::requireUnused(const Path& file) {
    if (isBeingWritten(hiddenNameOf(file))) {
        throw inUse(file);
    }
    requireFinished(file); // Second, as a draft may be published meanwhile.
}

AtomicFile::AtomicFile(Path file, const Access& access)
    : file_(std::move(file)), hidden_(hiddenNameOf(file_)) {
    const bool isForGroup = access.group && (access.mode & (S_IRGRP | S_IROTH)) == S_IRGRP;
    create(isForGroup ? access.mode & S_IRWXU : access.mode);
    if (isForGroup && fchown(descriptor_.get(), static_cast<uid_t>(-1), *access.group) == 0) {
        fchmod(descriptor_.get(), access.mode);
    }
}

void AtomicFile::create(mode_t mode) {
    if (const FileDescriptor left = openToLock(hidden_, O_WRONLY)) {
        if (isLockedElsewhere(left, LOCK_EX) || !isNamed(left, hidden_)) {
            throw inUse(file_);
        }
        unlink(hidden_.c_str());
    }
    descriptor_ =
        FileDescriptor(open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!descriptor_) {
        throw errno == EEXIST ? inUse(file_) : cannotWrite(file_);
    }
    // Until it is locked, a rival may take it for a leftover.
    if (TEMP_FAILURE_RETRY(flock(descriptor_.get(), LOCK_EX)); !isNamed(descriptor_, hidden_)) {
        throw inUse(file_);
    }
}

AtomicFile::~AtomicFile() {
    if (!isPublished_) {
        unlink(hidden_.c_str());
    }
}

void AtomicFile::writeWhole(std::string_view content) {
    if (!writeAll(descriptor_, content) || fsync(descriptor_.get()) != 0) {
        throw cannotWrite(file_);
    }
}

void AtomicFile::publish() {
    if (rename(hidden_.c_str(), file_.c_str()) != 0) {
        throw cannotWrite(file_);
    }
    isPublished_ = true;
}

void replaceFile(const Path& file, std::string_view content, const Access& access) {
    AtomicFile draft(file, access);
    draft.writeWhole(content);
    draft.publish();
}

} // namespace coreshield
