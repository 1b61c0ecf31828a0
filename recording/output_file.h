#pragma once

#include "base/atomic_file.h"

namespace coreshield {

/// A kind of output, and what it may do to a file that has its name.
struct OutputFormat {
    enum class Earlier {
        Kept,     // As FILE.old: it was measured, and cannot be made again.
        Replaced, // It was derived from a recording, or the user has agreed.
    };

    /// Untranslated, with its article. The context is "files".
    const char* name = "";
    /// Whether a file that begins so is earlier output of this kind. Any other is refused.
    bool (*recognizes)(std::string_view start) = nullptr;
    Earlier earlier = Earlier::Kept;
};

/// Output of any size for a file that the user named. What has that name stays as it is until
/// publish(). A pipe, a device and "-", which is standard output, are written as the output comes.
class OutputFile {
public:
    /// Throws if the constructor would. Call it before a long run that is to end there.
    static void check(const Path& file, const OutputFormat& format);

    static bool areOne(const Path& first, const Path& second);

    /// Nobody gets access whom `access`, or an earlier file of that name, leaves out.
    OutputFile(const Path& file, const OutputFormat& format, const Access& access);

    void write(std::string_view text);
    /// Gives the file its name, with all that has been written. It can go on growing. A later call
    /// follows a file that was moved, and throws if it is gone.
    void publish();
    /// Waits until the disk has all that has been written.
    void sync();
    /// Both, for output that is complete.
    void commit();

    const Path& name() const { return name_; }
    /// What became of an earlier file, as sentences; empty if there was none.
    const std::string& fateOfEarlier() const { return fateOfEarlier_; }

private:
    const FileDescriptor& descriptor() const { return draft_ ? draft_->descriptor() : stream_; }
    void flush();
    void publishKeepingEarlier(AtomicFile& draft);
    void followMove();

    Path name_; // As the user knows it.
    Path file_; // Where its links lead.
    OutputFormat format_;
    std::optional<AtomicFile> draft_;
    FileDescriptor stream_; // If there is no draft.
    std::string buffer_;
    std::string fateOfEarlier_;
};

} // namespace coreshield
