// What a recording holds. In docs/reference, recordings.md has the layout and recording.proto the
// messages.
#pragma once

#include "model/intruder.h"
#include "model/sample.h"
#include "model/status.h"

namespace coreshield::recording {

inline constexpr std::uint32_t formatVersion = 2;
inline constexpr const char* usualSuffix = "csrec";

struct MachineDescription {
    static void fields(auto& self, auto&& visit) {
        visit("host", self.host);
        visit("system", self.system);
        visit("kernel", self.kernel);
        visit("architecture", self.architecture);
        visit("processor", self.processor);
        visit("product", self.product);
        visit("is_virtual", self.isVirtual);
        visit("cores", self.cores);
        visit("online", self.online);
        visit("isolated", self.isolated);
        visit("tickless", self.tickless);
    }

    /// In one line.
    std::string text() const;

    std::string host;
    std::string system;
    std::string kernel;
    std::string architecture;
    std::string processor;
    std::string product; // Maker and model, as the firmware gives them.
    bool isVirtual = false;
    std::uint32_t cores = 0;
    CpuSet online;
    CpuSet isolated;
    CpuSet tickless;
};

struct Header {
    static void fields(auto& self, auto&& visit) {
        visit("release", self.release);
        visit("label", self.label);
        visit("source", self.source);
        visit("cpus", self.cpus);
        visit("machine", self.machine);
        visit("keep_ns", self.keepNs);
    }

    std::string release = CORE_SHIELD_VERSION;
    std::string label;
    Source source = Source::Ebpf;
    CpuSet cpus;
    MachineDescription machine;
    std::uint64_t keepNs = 0; // If set, it holds only this much before each miss.
};

/// Something that happened between two samples.
struct Change {
    static void fields(auto& self, auto&& visit) {
        visit("monotonic_ns", self.monotonicNs);
        visit("status", self.status);
        visit("intruders", self.intruders);
        visit("mark", self.mark);
    }

    std::uint64_t monotonicNs = 0;
    std::optional<Status> status;
    std::optional<IntruderReport> intruders;
    std::string mark; // Such as a step of the lab.
};

struct User {
    static void fields(auto& self, auto&& visit) {
        visit("uid", self.uid);
        visit("name", self.name);
    }

    Uid uid = 0;
    std::string name;
};

/// About a second, or in the index a longer time, summed up.
struct Summary {
    static void fields(auto& self, auto&& visit) {
        visit("total", self.total);
        visit("changes", self.changes);
        visit("users", self.users);
    }

    /// Merges the rows of the total, and keeps its longest records and misses.
    void shorten();

    Sample total;
    std::vector<Change> changes;
    std::vector<User> users; // Those that appear for the first time.
};

/// A reader words it anew, in its own language.
void dropAdvice(Sample& sample);

/// The same second, whole.
struct Detail {
    static void fields(auto& self, auto&& visit) { visit("samples", self.samples); }

    std::vector<Sample> samples;
};

/// On CLOCK_MONOTONIC.
struct TimeRange {
    std::uint64_t lengthNs() const { return toNs - fromNs; }
    bool operator==(const TimeRange&) const = default;

    std::uint64_t fromNs = 0;
    std::uint64_t toNs = 0;
};

} // namespace coreshield::recording
