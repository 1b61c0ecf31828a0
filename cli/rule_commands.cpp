#include "cli/commands.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "common/kernel/machine.h"
#include "common/search_path.h"

#include <fmt/core.h>

namespace coreshield {
namespace {

int show(const RuleReport& report, const Options& options) {
    print(report, options.json);
    if (!report.problem.empty()) {
        warn(report.problem + " The last good rules stay in force.");
    }
    return report.problem.empty() ? exitDone : exitFailed;
}

int add(Rule rule, const Options& options) {
    rule.cpus = Machine::read().parseCpus(options.cpus.value_or(""));
    Client client;
    return show(ask<RuleReport>(client, &Client::addRule, rule), options);
}

/// Under sudo, the user who typed the command.
std::string usualUser() {
    const char* invoker = getuid() == 0 ? secure_getenv("SUDO_USER") : nullptr;
    return invoker != nullptr ? invoker : userName(getuid());
}

} // namespace

int listRulesCommand(const Options& options) {
    Client client;
    return show(ask<RuleReport>(client, &Client::rules), options);
}

int protectRuleCommand(const Options& options) {
    return add({.options = optionNames(options.protection)}, options);
}

int admitRuleCommand(const Options& options) {
    const auto file = findCommand(options.executable);
    if (!file) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("There is no program {}. Check its name or path.",
                                printable(options.executable)));
    }
    // Links stay as they are, so that the rule follows one that an upgrade repoints.
    const Rule rule{.kind = Rule::Kind::Admit,
                    .user = options.user.empty() ? usualUser() : options.user,
                    .executable = absolute(*file).lexically_normal(),
                    .thread = options.thread};
    rule.requirePlainText();
    return add(rule, options);
}

int removeRuleCommand(const Options& options) {
    Client client;
    return show(ask<RuleReport>(client, &Client::removeRule, options.ruleNumber), options);
}

} // namespace coreshield
