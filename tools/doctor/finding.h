#pragma once

#include <array>
#include <string>
#include <vector>

namespace coreshield::doctor {

/// The worst first.
enum class Severity { High, Medium, Low, Info };

constexpr auto namesOf(Severity /*tag*/) {
    return std::array{"high", "medium", "low", "info"};
}

struct Finding {
    static void fields(auto& self, auto&& visit) {
        visit("id", self.id);
        visit("severity", self.severity);
        visit("summary", self.summary);
        visit("evidence", self.evidence);
        visit("effect", self.effect);
        visit("fix", self.fix);
    }

    std::string id;
    Severity severity = Severity::Info;
    std::string summary;
    std::string evidence;
    std::string effect;
    std::string fix; // Empty if there is nothing to do.
};

using Findings = std::vector<Finding>;

} // namespace coreshield::doctor
