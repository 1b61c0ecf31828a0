#pragma once

#include "helper/ebpf/interruption_builder.h"
#include "model/starts.h"

#include <deque>
#include <functional>

namespace coreshield {

/// Turns the kernel's numbers into names. No address gets past it.
class NameResolver {
public:
    /// `symbolAt` gives a function's name as the kernel prints it, or nothing.
    NameResolver(CpuSet tickless, std::function<std::string(std::uint64_t)> symbolAt);

    /// Also remembers it, for a process that will have ended before it can be looked up.
    ProgramStart name(const cs_exec& exec);
    /// `unlisted` and the threshold are left to the caller.
    Interruptions name(const InterruptionBuilder::Batch& batch, Cpu cpu);
    const Cause& name(const RawCause& raw, Cpu cpu);
    Actor name(const cs_actor& actor);
    /// Processes, IRQ numbers and modules come and go.
    void forgetLookups(std::uint64_t now);

private:
    struct Origin {
        std::string executable;
        std::string unit;
    };

    std::vector<std::string> functionsOf(const RawCause& raw);
    std::optional<Reason> reasonOf(const RawCause& raw, const Cause& cause, Cpu cpu) const;
    Origin originOf(const cs_actor& actor) const;

    CpuSet tickless_;
    std::function<std::string(std::uint64_t)> symbolAt_;
    std::map<std::pair<RawCause, Cpu>, Cause> causes_;
    std::map<Pid, Origin> origins_;
    std::deque<ProgramStart> started_; // The latest last.
};

} // namespace coreshield
