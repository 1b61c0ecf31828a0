#include "helper/rules/rule_store.h"

#include "base/atomic_file.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr off_t maxFileBytes = 1 << 20;

std::string stampOf(const Path& file) {
    std::string stamp;
    for (const Path& path : {file, file.parent_path()}) {
        struct stat inode{};
        stat(path.c_str(), &inode);
        stamp += fmt::format("{} {} {}.{} ", inode.st_ino, inode.st_size, inode.st_ctim.tv_sec,
                             inode.st_ctim.tv_nsec);
    }
    return stamp;
}

/// Empty if there is no file. Whoever can write it can take any core, so only its reader may.
std::string readTrusted(const Path& file) {
    struct stat inode{};
    if (stat(file.c_str(), &inode) != 0 && errno == ENOENT) {
        return {};
    }
    if (!S_ISREG(inode.st_mode) || inode.st_size > maxFileBytes) {
        throw Error(ErrorKind::Failed, "{} is not a plain file of at most 1 MiB.", file.native());
    }
    std::error_code ignored; // An empty path fails below.
    for (const Path& path : {file, file.parent_path(), canonical(file, ignored).parent_path()}) {
        if (stat(path.c_str(), &inode) != 0 || inode.st_uid != geteuid() ||
            (inode.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
            throw Error(ErrorKind::Failed,
                        "{0} can be changed by others than root. Run \"chown root {0}\" "
                        "and \"chmod go-w {0}\".",
                        path.native());
        }
    }
    return readFile(file);
}

std::vector<Rule> parseFile(const Path& file, std::string_view text) {
    try {
        return parseRules(text);
    } catch (const Error& error) {
        throw Error(ErrorKind::Failed, "{}, {}", file.native(), error.what());
    }
}

} // namespace

bool RuleStore::reload(Clock::time_point now) {
    blankSince_ =
        isBlank() && !rules_.empty() ? std::optional(blankSince_.value_or(now)) : std::nullopt;
    isInGrace_ = blankSince_ && now - *blankSince_ < std::chrono::seconds(5);
    if (isInGrace_) {
        return false;
    }
    const bool isFirst = !stamp_;
    const std::string stamp = stampOf(file_);
    const bool hasChanged = std::exchange(stamp_, stamp) != stamp;
    if (hasChanged) {
        readFileAnew(isFirst);
    }
    return hasChanged;
}

void RuleStore::readFileAnew(bool isFirst) {
    try {
        const std::string text = readTrusted(file_);
        if (text.empty() && !rules_.empty() && !blankSince_) { // Only since it was looked at.
            stamp_ = "";
            return;
        }
        rules_ = parseFile(file_, text);
        problem_.clear();
        uncopied_ = text;
    } catch (const Error& error) {
        problem_ = error.what();
        if (isFirst) {
            (void)attempt([this] { rules_ = parseRules(readTrusted(lastGoodCopy_)); });
        }
    }
}

bool RuleStore::isBlank() const {
    struct stat inode{};
    return stat(file_.c_str(), &inode) != 0 || inode.st_size == 0;
}

void RuleStore::noteCopy(const std::string& text, const Result<>& outcome) {
    if (outcome.ok() && uncopied_ == text) {
        uncopied_.reset();
    }
    if (std::exchange(copyProblem_, outcome.message()) != outcome.message() && !outcome.ok()) {
        spdlog::warn("{}", copyProblem_);
    }
}

void RuleStore::writeCopy(const std::string& text) const {
    if (parseRules(text).empty()) {
        std::filesystem::remove(lastGoodCopy_);
    } else if (tryReadFile(lastGoodCopy_) != text) {
        std::filesystem::create_directories(lastGoodCopy_.parent_path());
        replaceFile(lastGoodCopy_, text);
    }
}

void RuleStore::edit(const std::function<std::string(std::string_view)>& change) const {
    if (isInGrace_ && isBlank()) {
        throw Error(ErrorKind::Conflict,
                    "{} has just become empty, as it does while an editor saves. Nothing "
                    "was changed: try again in five seconds.",
                    file_.native());
    }
    std::string text;
    try {
        text = readTrusted(file_);
        parseFile(file_, text);
    } catch (const Error& error) {
        throw Error(error.kind(), "{} Nothing was changed: fix that first.", error.what());
    }
    const std::string changed = change(text);
    if (const auto failure = failureOf(attempt([&] { writeBoth(text, changed); }))) {
        (void)attempt([&] { writeCopy(text); }); // Or else the next reload does.
        throw Error(failure->kind(),
                    "{} The rules were not changed. Make room there, "
                    "or mend that disk, and try again.",
                    failure->what());
    }
}

/// The slow and likely failures come before either file is replaced.
void RuleStore::writeBoth(const std::string& before, const std::string& text) const {
    if (text == before) {
        writeCopy(text);
        return;
    }
    std::filesystem::create_directories(file_.parent_path());
    AtomicFile draft(weakly_canonical(file_), // An admin's link stays one.
                     Access::of(file_).value_or(Access{0644}));
    draft.writeWhole(text);
    writeCopy(text);
    draft.publish();
}

} // namespace coreshield
