#pragma once

#include "base/files.h"

#include <sys/stat.h>

namespace coreshield {

/// Who may use a file.
struct Access {
    static Access ownerOnly() { return {0600}; }
    /// Empty if there is no such file. One with an access control list counts as its owner's alone.
    static std::optional<Access> of(const Path& file);

    /// Those who have both.
    Access operator&(const Access& other) const;

    mode_t mode = 0666;         // Before the umask.
    std::optional<gid_t> group; // Whom the mode's group bits are meant for, if that matters.
};

/// A hidden file beside `file`, which takes that name in one step or else is removed. It is locked
/// for as long as this object lives, under either name.
class AtomicFile {
public:
    /// Throws if a published one, in any process, lives on as `file`.
    static void requireFinished(const Path& file);
    /// Also throws if one is under way for `file`.
    static void requireUnused(const Path& file);

    /// Throws if another is under way. A link at `file` is not followed.
    AtomicFile(Path file, const Access& access);
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile();

    const FileDescriptor& descriptor() const { return descriptor_; }
    bool isPublished() const { return isPublished_; }
    /// Returns once the disk has it.
    void writeWhole(std::string_view content);
    void publish();

private:
    void create(mode_t mode);

    Path file_;
    Path hidden_;
    FileDescriptor descriptor_;
    bool isPublished_ = false;
};

/// Readers see the old content or the new, never a mix, even after a power cut.
void replaceFile(const Path& file, std::string_view content,
                 const Access& access = Access::ownerOnly());

} // namespace coreshield
