#pragma once

#include "helper/rules/rule_file.h"
#include "system/process.h"

#include <atomic>
#include <chrono>
#include <functional>

namespace coreshield {

/// The rules file on disk. While it is broken, the last good rules stay, even across a reboot.
class RuleStore {
public:
    RuleStore(Path file, Path lastGoodCopy)
        : file_(std::move(file)), lastGoodCopy_(std::move(lastGoodCopy)) {}

    using Clock = std::chrono::steady_clock;

    /// Returns whether the file has changed since the last call. One that is gone or empty, as it
    /// is while an editor saves, counts only after five seconds.
    bool reload(Clock::time_point now = Clock::now());
    const std::vector<Rule>& rules() const { return rules_; }
    /// Names the file and the line. Empty if the file is good.
    const std::string& problem() const { return problem_; }
    /// Good text that the copy has yet to get, by writeCopy() and then noteCopy().
    const std::optional<std::string>& uncopied() const { return uncopied_; }
    void noteCopy(const std::string& text, const Result<>& outcome);
    /// Why that has failed; empty if it has not.
    const std::string& copyProblem() const { return copyProblem_; }

    /// These two wait for the disk, and may run on another thread, one at a time.
    void writeCopy(const std::string& text) const;
    /// Replaces the text of the file and of its copy with what `change` makes of it, or of neither.
    /// A broken file is never written.
    void edit(const std::function<std::string(std::string_view)>& change) const;

private:
    bool isBlank() const;
    void readFileAnew(bool isFirst);
    void writeBoth(const std::string& before, const std::string& text) const;

    Path file_;
    Path lastGoodCopy_;
    std::optional<std::string> stamp_;
    std::vector<Rule> rules_;
    std::string problem_;
    std::optional<std::string> uncopied_;
    std::string copyProblem_;
    std::optional<Clock::time_point> blankSince_;
    std::atomic_bool isInGrace_ = false;
};

} // namespace coreshield
