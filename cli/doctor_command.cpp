#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "cli/table.h"
#include "system/self_placement.h"
#include "tools/doctor/diagnosis.h"

#include <fmt/ranges.h>

namespace coreshield {
namespace {

using doctor::Diagnosis;

/// The doctor does without the helper, rather than ask for a password.
template <class T>
std::optional<T> askIfEasy(auto method) {
    const auto answer = attempt([&] { return Client().await<T>(method, Prompt::Never); });
    return answer.ok() ? std::optional(answer.value()) : std::nullopt;
}

void printFinding(const doctor::Finding& finding) {
    console::print("\n{:<7} {}\n", nameOf(finding.severity), finding.summary);
    for (const auto& [label, text] :
         {std::pair("Seen", &finding.evidence), std::pair("Effect", &finding.effect),
          std::pair("Fix", &finding.fix)}) {
        if (!text->empty()) {
            console::print("        {:<7} {}\n", label, *text);
        }
    }
}

void printDiagnosis(const Diagnosis& diagnosis) {
    constexpr std::array reasons{"", ", as protected now. --cpus names others",
                                 ", as recommended. --cpus names others"};
    console::print("Findings for {}{}.\n", diagnosis.cpus.label(),
                   reasons.at(static_cast<std::size_t>(diagnosis.choice)));
    std::ranges::for_each(diagnosis.findings, printFinding);
    if (diagnosis.audit && !diagnosis.audit->rules.empty()) {
        console::print("\nAudit rules, the costliest first:\n\n");
        Table table({"MATCHES", "RULE"});
        for (const auto& [match, rule] : diagnosis.audit->rules) {
            table.add({std::string(nameOf(match)), rule.text});
        }
        table.print("  ");
    }
    console::print("\nBoot parameters for {}:\n\n  {}\n\n{}\n", diagnosis.cpus.label(),
                   diagnosis.bootParameters, diagnosis.bootAdvice());
}

} // namespace

int doctorCommand(const Options& options) {
    const Path root = options.root.value_or("/");
    if (options.capture) {
        doctor::capture(root, *options.capture);
        warn(fmt::format("Captured in {0}. Examine it with \"core-shieldctl doctor --root {0}\".",
                         printable(*options.capture)));
        return exitDone;
    }
    if (options.cpus && !options.root) { // Or its own wake-up would count.
        SelfPlacement().keepOff(Machine::read().parseCpus(*options.cpus));
    }
    std::optional<AuditRules> audit;
    if (options.audit) {
        Client client;
        audit = ask<AuditRules>(client, &Client::auditRules);
    }
    const bool isLive = SystemFiles(root).isLive();
    Diagnosis diagnosis =
        Diagnosis::of(root, options.cpus, audit,
                      isLive ? askIfEasy<FeatureTrial>(&Client::tryFeatures) : std::nullopt);
    if (const auto smis = isLive ? askIfEasy<SmiCount>(&Client::smis) : std::nullopt) {
        diagnosis.addSmis(*smis);
    }
    options.json ? printJson(toJson(diagnosis)) : printDiagnosis(diagnosis);
    if (!diagnosis.missing.empty()) {
        warn(fmt::format("Missing, so that some checks were left out: {}.",
                         fmt::join(diagnosis.missing, ", ")));
    }
    return exitDone;
}

} // namespace coreshield
