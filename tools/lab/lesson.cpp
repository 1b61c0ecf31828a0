#include "tools/lab/lesson.h"

#include "base/text.h"
#include "base/translation.h"

namespace coreshield::lab {
namespace {

std::string rate(const StepFindings& step, std::uint64_t count) {
    return formatRate(step.total.perSecond(count));
}

std::string ownershipVerdict(const Findings& findings) {
    constexpr double tolerance = 0.02;
    const double alone = findings.steps.at(0).ownership;
    const double shielded = findings.steps.at(2).ownership;
    return filled(
        shielded >= alone - tolerance
            ? translate("lab", "Alone, the spinner owned %1 of its CPU. Among rivals it kept %2. "
                               "Shielded, with the same rivals running, it had %3.")
            : translate("lab", "Alone, the spinner owned %1 of its CPU. Among rivals it kept %2. "
                               "Shielded it had %3, less than alone: interrupts that cannot move "
                               "grew with the load."),
        formatShare(alone), formatShare(findings.steps.at(1).ownership), formatShare(shielded));
}

} // namespace

std::string titleOf(Step step) {
    const std::array<std::string, allSteps.size()> texts{
        translate("lab", "Baseline"), translate("lab", "Unshielded"), translate("lab", "Shielded")};
    return texts.at(static_cast<std::size_t>(step));
}

std::string explanationOf(Step step) {
    const std::array<std::string, allSteps.size()> texts{
        translate("lab", "A spinner, which always wants to run, is pinned to the CPU. Whatever it "
                         "loses now goes to the machine's everyday noise."),
        translate("lab", "Nine rivals join it: five that compute, two that write, one that churns "
                         "memory, and an intruder. Pinning keeps nobody else off."),
        translate("lab", "The core is protected for the spinner. The same rivals run on, on the "
                         "other CPUs. The intruder asks to come back, and is refused.")};
    return texts.at(static_cast<std::size_t>(step));
}

std::vector<Line> tableOf(const Findings& findings) {
    std::vector<Line> lines;
    const auto add = [&](std::string label, const auto& figure) {
        Line& line = lines.emplace_back();
        line.label = std::move(label);
        for (const StepFindings& step : findings.steps) {
            if (step.total.intervalNs > 0) {
                line.cells.at(static_cast<std::size_t>(step.step)) = figure(step);
            }
        }
    };
    using Of = const StepFindings&;
    add(translate("lab", "Ownership, measured"),
        [](Of step) { return formatShare(step.ownership); });
    add(translate("lab", "Ownership, estimated"),
        [](Of step) { return formatShare(step.estimatedOwnership); });
    add(translate("lab", "Stolen time, measured"),
        [](Of step) { return formatDuration(step.stolenNs); });
    add(translate("lab", "Stolen time, estimated"),
        [](Of step) { return formatDuration(step.estimatedStolenNs); });
    add(translate("lab", "Hard IRQs a second"),
        [](Of step) { return rate(step, step.total.hardIrqs); });
    add(translate("lab", "Soft IRQs a second"),
        [](Of step) { return rate(step, step.total.softIrqs); });
    add(translate("lab", "Context switches a second"),
        [](Of step) { return rate(step, step.total.contextSwitches.value_or(0)); });
    add(translate("lab", "Rivals' time on all CPUs"),
        [](Of step) { return step.rivalsCpuNs == 0 ? "–" : formatDuration(step.rivalsCpuNs); });
    add(translate("lab", "Attempts refused"),
        [](Of step) { return step.refusedAttempts ? formatCount(*step.refusedAttempts) : "–"; });
    return lines;
}

std::vector<std::string> conclusionsOf(const Findings& findings) {
    const StepFindings& crowded = findings.steps.at(1);
    std::vector<std::string> paragraphs{
        ownershipVerdict(findings),
        filled(translate("lab", "At 3 µs an interrupt and 5 µs a switch, counts put the unshielded "
                                "loss at %1. The measured loss was %2, because a count cannot tell "
                                "how long a rival stayed."),
               formatDuration(crowded.estimatedStolenNs), formatDuration(crowded.stolenNs))};
    if (findings.lostEvents > 0) {
        paragraphs.push_back(
            filled(translate("lab", "Events lost: %1. Some figures are therefore too low."),
                   formatCount(findings.lostEvents)));
    }
    return paragraphs;
}

} // namespace coreshield::lab
