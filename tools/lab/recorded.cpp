#include "tools/lab/recorded.h"

#include "base/fields.h"
#include "base/text.h"
#include "tools/lab/experiment.h"

#include <cmath>

namespace coreshield::lab {

std::optional<Findings> findingsIn(const recording::Recording& file,
                                   const std::vector<recording::Marker>& markers) {
    const auto sections = recording::Section::between(markers, file);
    Findings findings{.cpu = file.header().cpus.list().front(),
                      .kernel = file.header().machine.kernel,
                      .unixMs = file.unixNsAt(file.whole().fromNs) / 1'000'000,
                      .secondsPerStep = static_cast<double>(longestStep.count())};
    for (const Step step : allSteps) {
        const auto section = std::ranges::find(
            sections, nameOf(step), [](const auto& each) { return lowerCase(each.name); });
        if (section == sections.end() || file.header().cpus.size() != 1) {
            return std::nullopt;
        }
        StepFindings& found = findings.steps.emplace_back(StepFindings{.step = step});
        file.readSamples(section->range, [&](const Sample& sample) {
            findings.lostEvents += sample.lostEvents;
            std::ranges::for_each(sample.cpus, [&](const CpuSample& cpu) { found.add(cpu); });
        });
        findings.secondsPerStep =
            std::min(findings.secondsPerStep, std::max(std::floor(found.seconds()), 1.0));
    }
    for (StepFindings& step : findings.steps) {
        step.scaleTo(findings.secondsPerStep);
    }
    return findings;
}

} // namespace coreshield::lab
