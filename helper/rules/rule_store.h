#pragma once

#include "helper/rules/rule_file.h"
#include "system/process.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>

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
    /// Why the copy is not of these rules yet; empty if it is. Each reload() tries again.
    const std::string& copyProblem() const { return copyProblem_; }

    /// Replaces the text of the file and of its copy with what `change` makes of it, or of neither.
    /// A broken file is never written. Any thread may call this.
    void edit(const std::function<std::string(std::string_view)>& change) const;

private:
    bool isBlank() const;
    void readFileAnew(bool isFirst);
    void catchUpCopy();
    void writeCopy(const std::string& text) const;
    void writeBoth(const std::string& before, const std::string& text) const;

    Path file_;
    Path lastGoodCopy_;
    std::optional<std::string> stamp_;
    std::vector<Rule> rules_;
    std::string problem_;
    std::optional<std::string> uncopied_; // Good text that the copy has yet to get.
    std::string copyProblem_;
    std::optional<Clock::time_point> blankSince_;
    std::atomic_bool isInGrace_ = false;
    mutable std::mutex editing_;
};

} // namespace coreshield
