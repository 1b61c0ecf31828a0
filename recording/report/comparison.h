// The figures of one recording, or of two side by side.
#pragma once

#include "recording/digest.h"
#include "recording/html.h"

namespace coreshield::report {

using recording::Digest;

/// Rates are per second and CPU, so that recordings of any length and width compare. What is
/// taken from the workload is per second in which that could run.
struct Figure {
    static void fields(auto& self, auto&& visit) {
        visit("id", self.id);
        visit("label", self.label);
        visit("before", self.before);
        visit("after", self.after);
    }

    std::string id;
    std::string label;
    std::optional<double> before; // Empty if it was not measured.
    std::optional<double> after;
};

struct Comparison {
    static void fields(auto& self, auto&& visit) {
        visit("figures", self.figures);
        visit("causes", self.causes);
        visit("caveats", self.caveats);
        visit("misses", self.misses);
    }

    static Comparison of(const Digest& before, const Digest& after);
    /// With headings: the label, before, after and the change.
    html::Rows figureRows() const;
    html::Rows causeRows() const;
    html::Rows missRows() const;

    std::vector<Figure> figures;
    std::vector<Figure> causes; // The time that each took, the largest first.
    std::vector<Figure> misses; // By their main causes, if both have a deadline.
    std::vector<std::string> caveats;
    bool areCausesTraced =
        false; // If not, they are all that ran, whether the workload waited or not.
};

/// The label and the value of each figure that was measured.
html::Rows figureRowsOf(const Digest& digest);

} // namespace coreshield::report
