#pragma once

#include "common/kernel/process.h"
#include "helper/rules/rule_file.h"

#include <functional>

namespace coreshield {

/// The rules file on disk. While it is broken, the last good rules stay, even across a reboot.
class RuleStore {
public:
    RuleStore(Path file, Path lastGoodCopy)
        : file_(std::move(file)), lastGoodCopy_(std::move(lastGoodCopy)) {}

    /// Returns whether the file has changed since the last call.
    bool reload();
    /// Whether it is gone or empty, as it is for a moment while an editor saves.
    bool isBlank() const;
    const std::vector<Rule>& rules() const { return rules_; }
    /// Names the file and the line. Empty if the file is good.
    const std::string& problem() const { return problem_; }

    /// Replaces the file's text with what `change` makes of it. A broken file is never written.
    static void edit(const Path& file, const std::function<std::string(std::string_view)>& change);

private:
    void keepCopy(const std::string& text) const;

    Path file_;
    Path lastGoodCopy_;
    std::optional<std::string> stamp_;
    std::vector<Rule> rules_;
    std::string problem_;
};

} // namespace coreshield
