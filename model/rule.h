// Saved rules, as the helper reports them.
#pragma once

#include "model/workload_name.h"

#include <array>

namespace coreshield {

inline constexpr const char* rulesFile = "/etc/core-shield/rules.toml";

struct Rule {
    enum class Kind { Protect, Admit };

    static void fields(auto& self, auto&& visit) {
        visit("number", self.number);
        visit("kind", self.kind);
        visit("cpus", self.cpus);
        visit("options", self.options);
        visit("user", self.user);
        visit("executable", self.executable);
        visit("thread", self.thread);
        visit("problem", self.problem);
        visit("unit", self.unit);
        visit("container", self.container);
        visit("vm", self.vm);
        visit("while_running", self.whileRunning);
    }

    bool admits() const { return kind == Kind::Admit; }
    /// The unit, container or VM that it names, if any.
    std::optional<WorkloadName> tenant() const;
    /// "protect CPU 3, with redirect" or "admit /usr/bin/jackd of alice to CPU 3"
    std::string describe() const;
    /// Throws if the bus would not carry its names.
    void requirePlainText() const;
    /// Whether both say the same, wherever they stand.
    bool isSame(const Rule& other) const;
    /// Whether they differ about the same CPUs, or about the same program.
    bool overlaps(const Rule& other) const;

    std::uint32_t number = 0; // From 1, in the file's order.
    Kind kind = Kind::Protect;
    CpuSet cpus;
    std::vector<std::string> options;
    std::string user; // A name, or a number.
    std::string executable;
    std::string thread;  // If set, only the threads that take this name are admitted.
    std::string problem; // Why it is not in effect.
    std::string unit;    // With an executable or a thread, only those in this unit.
    std::string container;
    std::string vm;
    bool whileRunning = false; // It protects the CPUs itself, for as long as its workload runs.
    std::optional<Uid> uid;    // What `user` means at present. Only the helper has it.
};

constexpr auto namesOf(Rule::Kind /*tag*/) {
    return std::array{"protect", "admit"};
}

struct RuleReport {
    static void fields(auto& self, auto&& visit) {
        visit("rules", self.rules);
        visit("problem", self.problem);
    }

    std::vector<Rule> rules;
    std::string problem; // What is wrong with the file. The rules are then the last good ones.
};

} // namespace coreshield
