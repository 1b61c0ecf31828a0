#include "recording/output_file.h"

#include "base/text.h"
#include "base/translation.h"

#include <array>
#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>
#include <ranges>
#include <unistd.h>

namespace coreshield {
namespace {

bool isStream(const Path& file) {
    std::error_code ignored;
    return file == "-" || isStandardOutput(file) || is_other(file, ignored);
}

bool isTaken(const Path& name) {
    std::error_code ignored;
    return exists(symlink_status(name, ignored));
}

bool hasContent(const Path& file) {
    std::error_code ignored;
    return is_regular_file(file, ignored) && file_size(file, ignored) > 0;
}

/// A link stays one, even if its target has yet to be made.
Path targetOf(Path file) {
    constexpr int mostLinks = 40;
    std::error_code ignored;
    for (int links = 0; links < mostLinks && is_symlink(file, ignored); ++links) {
        file = file.parent_path() / read_symlink(file, ignored);
    }
    return file;
}

Path oldNameOf(const Path& file) {
    return file.native() + ".old";
}

/// Above any that is there, so that the order holds after some were deleted.
Path nextNumberedName(const Path& file) {
    const std::string prefix = file.filename().native() + '.';
    std::uint64_t highest = 0;
    for (const std::string& name : listFolder(absolute(file).parent_path())) {
        if (name.starts_with(prefix)) {
            highest =
                std::max(highest, toNumber<std::uint64_t>(name.substr(prefix.size())).value_or(0));
        }
    }
    // The folder may be unlistable.
    while (isTaken(fmt::format("{}.{}", file.native(), ++highest))) {
    }
    return fmt::format("{}.{}", file.native(), highest);
}

void requireWritable(const Path& file) {
    std::error_code ignored;
    const auto isWritable = [](const Path& path) { return access(path.c_str(), W_OK) == 0; };
    if (is_directory(file, ignored) || !file.has_filename()) {
        errno = file.empty() ? ENOENT : EISDIR;
    } else if ((isWritable(file) || errno == ENOENT) &&
               (isStream(file) || isWritable(absolute(targetOf(file)).parent_path() / "."))) {
        return;
    }
    throw Error(ErrorKind::InvalidArgument,
                filled(translate("files", "%1 Choose another file."), cannotWrite(file).what()));
}

void requireEarlierOutput(const Path& file, const OutputFormat& format) {
    if (std::error_code ignored;
        !exists(file, ignored) || (is_regular_file(file, ignored) && !hasContent(file))) {
        return;
    }
    std::array<char, 1024> start{};
    const auto size =
        hasContent(file) ? std::ifstream(file).read(start.data(), start.size()).gcount() : 0;
    if (size == 0 || !format.recognizes({start.data(), static_cast<std::size_t>(size)})) {
        throw Error(ErrorKind::InvalidArgument,
                    filled(translate("files", "%1 holds something other than %2, and that would "
                                              "be lost. Choose another file, or remove it first."),
                           printable(file.native()), translate("files", format.name)));
    }
}

/// All but the name's own draft, which the caller may hold.
void requireDisplaceable(const Path& file, const OutputFormat& format) {
    AtomicFile::requireFinished(file);
    requireEarlierOutput(file, format);
    if (format.earlier == OutputFormat::Earlier::Kept && hasContent(file)) {
        AtomicFile::requireUnused(oldNameOf(file));
        requireEarlierOutput(oldNameOf(file), format);
    }
}

} // namespace

bool OutputFile::areOne(const Path& first, const Path& second) {
    const auto resolved = [](const Path& file) {
        std::error_code unnamedPipe;
        const Path found = weakly_canonical(absolute(file), unnamedPipe);
        return file == "-" || isStandardOutput(file) ? "-" : (unnamedPipe ? file : found);
    };
    return resolved(first) == resolved(second);
}

void OutputFile::check(const Path& file, const OutputFormat& format) {
    if (file != "-" && !isStandardOutput(file)) {
        requireWritable(file);
    }
    if (!isStream(file)) {
        AtomicFile::requireUnused(targetOf(file));
        requireDisplaceable(targetOf(file), format);
    }
}

OutputFile::OutputFile(const Path& file, const OutputFormat& format, const Access& access)
    : name_(file), file_(targetOf(file)), format_(format) {
    check(file, format);
    if (isStream(file)) {
        stream_ = FileDescriptor(file == "-" || isStandardOutput(file)
                                     ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(file.c_str(), O_WRONLY | O_CLOEXEC));
        if (!stream_) {
            throw cannotWrite(name_);
        }
        return;
    }
    draft_.emplace(file_, access & Access::of(file_).value_or(access));
}

void OutputFile::write(std::string_view text) {
    constexpr std::size_t blockSize = std::size_t{64} << 10;
    if (buffer_.append(text).size() >= blockSize) {
        flush();
    }
}

void OutputFile::flush() {
    if (const std::string block = std::exchange(buffer_, {}); !writeAll(descriptor(), block)) {
        throw cannotWrite(name_);
    }
}

void OutputFile::sync() {
    flush();
    if (draft_ && fsync(descriptor().get()) != 0) {
        throw cannotWrite(name_);
    }
}

void OutputFile::commit() {
    sync();
    publish();
}

void OutputFile::publish() {
    flush();
    if (!draft_) {
        return;
    }
    if (draft_->isPublished()) {
        followMove();
        return;
    }
    requireDisplaceable(file_, format_); // Time has passed since the check.
    if (!hasContent(file_)) {
        draft_->publish();
    } else if (format_.earlier == OutputFormat::Earlier::Kept) {
        publishKeepingEarlier(*draft_);
    } else {
        draft_->publish();
        fateOfEarlier_ =
            filled(translate("files", "The earlier %1 was replaced."), printable(name_.native()));
    }
}

/// FILE.old is always the one before FILE. Older ones are numbered, the oldest lowest.
void OutputFile::publishKeepingEarlier(AtomicFile& draft) {
    const Path old = oldNameOf(file_);
    std::vector<std::pair<Path, Path>> moves;
    const auto move = [&](const Path& from, const Path& to) {
        if (rename(from.c_str(), to.c_str()) != 0) {
            const int code = errno;
            throw Error::system(filled(translate("files", "Cannot keep the earlier %1 as %2"),
                                       printable(from.native()), printable(to.native())),
                                code);
        }
        moves.emplace_back(from, to);
    };
    const auto failure = failureOf(attempt([&] {
        if (hasContent(old)) {
            move(old, nextNumberedName(old));
        }
        move(file_, old);
        draft.publish();
    }));
    while (failure && !moves.empty() &&
           rename(moves.back().second.c_str(), moves.back().first.c_str()) == 0) {
        moves.pop_back();
    }
    std::string fate;
    for (const auto& [from, to] : std::views::reverse(moves)) {
        fate += ' ' + filled(translate("files", "The earlier %1 is now %2."),
                             printable(from.native()), printable(to.native()));
    }
    if (failure) {
        throw Error(failure->kind(), failure->what() + fate);
    }
    fateOfEarlier_ = trimmed(fate);
}

void OutputFile::followMove() {
    if (isNamed(descriptor(), file_)) {
        return;
    }
    std::error_code ignored;
    const Path now =
        std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor().get()), ignored);
    if (!isNamed(descriptor(), now)) {
        throw Error(ErrorKind::Failed,
                    filled(translate("files", "Another program has removed or replaced %1."),
                           printable(name_.native())))
            .withCode(ENOENT);
    }
    name_ = file_ = now;
}

} // namespace coreshield
