#include "cli/commands.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "client/containers.h"
#include "client/recommendation.h"
#include "client/search_path.h"
#include "system/units.h"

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
    const std::string list = options.cpus.value_or("");
    const bool protects = rule.kind == Rule::Kind::Protect || rule.whileRunning;
    rule.cpus =
        protects ? parseCpusToProtect(list, options.protection) : Machine::read().parseCpus(list);
    Client client;
    return show(ask<RuleReport>(client, &Client::addRule, rule), options);
}

/// Under sudo, the user who typed the command.
std::string usualUser() {
    const char* invoker = getuid() == 0 ? secure_getenv("SUDO_USER") : nullptr;
    return invoker != nullptr ? invoker : userName(getuid());
}

/// Whether it names something that runs under the usual user's own service manager.
bool isUsersOwn(const Rule& rule) {
    const WorkloadName tenant =
        rule.unit.empty() ? rule.tenant().value_or(WorkloadName{})
                          : WorkloadName{WorkloadName::Kind::Unit, completeUnitName(rule.unit)};
    return findRunning(tenant, findUser(usualUser())) != findRunning(tenant, std::nullopt);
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
    Rule rule{.kind = Rule::Kind::Admit,
              .user = options.user,
              .thread = options.thread,
              .unit = options.unit.value_or(""),
              .container = options.container ? containerIdOf(*options.container) : "",
              .vm = std::string(trimmed(options.vm.value_or(""))),
              .whileRunning = options.whileRunning};
    if (options.executable.empty() && !rule.tenant()) {
        throw Error(ErrorKind::InvalidArgument,
                    "Give a PROGRAM, or one of --unit, --container and --vm. See --help.");
    }
    if (!options.executable.empty()) {
        const auto file = findCommand(options.executable);
        if (!file) {
            throw Error(ErrorKind::InvalidArgument,
                        "There is no program {}. Check its name or path.",
                        printable(options.executable));
        }
        // Links stay as they are, so that the rule follows one that an upgrade repoints.
        rule.executable = absolute(*file).lexically_normal();
    }
    // A user's own unit or container is found only under their name.
    if (rule.user.empty() && (!rule.executable.empty() || isUsersOwn(rule))) {
        rule.user = usualUser();
    }
    rule.requirePlainText();
    if (!rule.unit.empty() && !findRunning({WorkloadName::Kind::Unit, completeUnitName(rule.unit)},
                                           findUser(rule.user))) {
        warn(fmt::format("{} is not running. If it should be, check its name.",
                         completeUnitName(rule.unit)));
    }
    return add(rule, options);
}

int removeRuleCommand(const Options& options) {
    Client client;
    return show(ask<RuleReport>(client, &Client::removeRule, options.ruleNumber), options);
}

} // namespace coreshield
