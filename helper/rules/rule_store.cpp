#include "helper/rules/rule_store.h"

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
        throw Error(ErrorKind::Failed,
                    fmt::format("{} is not a plain file of at most 1 MiB.", file.native()));
    }
    std::error_code ignored; // An empty path fails below.
    for (const Path& path : {file, file.parent_path(), canonical(file, ignored).parent_path()}) {
        if (stat(path.c_str(), &inode) != 0 || inode.st_uid != geteuid() ||
            (inode.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
            throw Error(
                ErrorKind::Failed,
                fmt::format("{0} can be changed by others than root. Run \"chown root {0}\" "
                            "and \"chmod go-w {0}\".",
                            path.native()));
        }
    }
    return readFile(file);
}

std::vector<Rule> parseFile(const Path& file, std::string_view text) {
    try {
        return parseRules(text);
    } catch (const Error& error) {
        throw Error(ErrorKind::Failed, fmt::format("{}, {}", file.native(), error.what()));
    }
}

} // namespace

bool RuleStore::reload() {
    const bool isFirst = !stamp_;
    if (const std::string stamp = stampOf(file_); std::exchange(stamp_, stamp) == stamp) {
        return false;
    }
    try {
        const std::string text = readTrusted(file_);
        rules_ = parseFile(file_, text);
        problem_.clear();
        keepCopy(text);
    } catch (const Error& error) {
        problem_ = error.what();
        if (isFirst) {
            (void)attempt([this] { rules_ = parseRules(readTrusted(lastGoodCopy_)); });
        }
    }
    return true;
}

bool RuleStore::isBlank() const {
    struct stat inode{};
    return stat(file_.c_str(), &inode) != 0 || inode.st_size == 0;
}

void RuleStore::keepCopy(const std::string& text) const {
    const auto kept = attempt([&] {
        if (rules_.empty()) {
            std::filesystem::remove(lastGoodCopy_);
        } else if (tryReadFile(lastGoodCopy_) != text) {
            std::filesystem::create_directories(lastGoodCopy_.parent_path());
            replaceFile(lastGoodCopy_, text);
        }
    });
    if (const Error* error = kept.error()) {
        spdlog::warn("{}", error->what());
    }
}

void RuleStore::edit(const Path& file, const std::function<std::string(std::string_view)>& change) {
    std::string text;
    try {
        text = readTrusted(file);
        parseFile(file, text);
    } catch (const Error& error) {
        throw Error(error.kind(),
                    fmt::format("{} Nothing was changed: fix that first.", error.what()));
    }
    if (const std::string changed = change(text); changed != text) {
        std::filesystem::create_directories(file.parent_path());
        struct stat inode{};
        const mode_t mode = stat(file.c_str(), &inode) == 0 ? inode.st_mode & 0777U : 0644;
        replaceFile(weakly_canonical(file), changed, mode); // An admin's link stays one.
    }
}

} // namespace coreshield
