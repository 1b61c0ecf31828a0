#include "base/json.h"
#include "model/miss_text.h"
#include "recording/report/report.h"

#include <fmt/format.h>

namespace coreshield::report {
namespace {

/// Each CPU is a process with one thread. What belongs to no CPU goes to two more.
class TraceWriter {
public:
    TraceWriter(const Digest& digest, const Sink& sink)
        : digest_(digest), sink_(sink), formatter_(digest.recording.formatter()) {}

    void write() {
        sink_(R"({"displayTimeUnit":"ns","traceEvents":[)");
        name(machine, "Machine", "Events");
        for (const Cpu cpu : digest_.recording.header().cpus.list()) {
            name(trackOf(cpu), CpuSet{cpu}.label(), "Interruptions");
        }
        for (const recording::Marker& mark : digest_.changeHistory.markers) {
            instant(mark.text, mark.monotonicNs, Json::object());
        }
        digest_.recording.readSummaries(digest_.range, [this](const recording::Summary& summary) {
            std::ranges::for_each(summary.changes,
                                  [this](const auto& change) { addIntruders(change); });
        });
        digest_.recording.readSamples(digest_.range, [this](const Sample& sample) { add(sample); });
        const Json about{
            {"label", digest_.recording.header().label},
            {"machine", digest_.recording.header().machine.text()},
            {"start", digest_.recording.dateOf(digest_.recording.whole().fromNs)},
            {"interruptions", digest_.merged.interruptions.value_or(Interruptions{}).lengths.count},
            {"interruptions_with_a_timeline", timelines_},
            {"caveats", digest_.caveats()}};
        sink_("\n],\"metadata\":" + about.dump() + "}\n");
    }

private:
    static constexpr unsigned machine = CpuSet::capacity + 1;
    static constexpr unsigned workload = machine + 1;
    static unsigned trackOf(Cpu cpu) { return cpu + 1; } // A viewer takes 0 for the idle task.

    static std::string microseconds(std::uint64_t ns) {
        return fmt::format("{}.{:03}", ns / 1000, ns % 1000);
    }

    void event(char phase, unsigned track, const std::string& title, std::uint64_t momentNs,
               const Json& details, const std::string& more = {}) {
        sink_(fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},"name":{},"ts":{},"args":{}{}}})",
                          std::exchange(separator_, ",\n"), phase, track, track, Json(title).dump(),
                          microseconds(momentNs), details.dump(), more));
    }

    void name(unsigned track, const std::string& process, const char* thread) {
        event('M', track, "process_name", 0, {{"name", process}});
        event('M', track, "thread_name", 0, {{"name", thread}});
    }

    void instant(const std::string& title, std::uint64_t momentNs, const Json& details) {
        event('i', machine, title, momentNs, details, R"(,"s":"t")");
    }

    void slice(Cpu cpu, const std::string& title, std::uint64_t startNs, std::uint64_t lengthNs,
               const Json& details) {
        event('X', trackOf(cpu), title, startNs, details, R"(,"dur":)" + microseconds(lengthNs));
    }

    void addIntruders(const recording::Change& change) {
        if (change.intruders) {
            for (const Intruder& row : change.intruders->intruders) {
                instant(fmt::format("{} {}", row.name, nameOf(row.outcome)), change.monotonicNs,
                        toJson(row));
            }
        }
    }

    void add(const Sample& sample) {
        for (const CpuSample& cpu : sample.cpus) {
            addCounters(cpu, sample.startNs());
            if (cpu.interruptions) {
                std::ranges::for_each(cpu.interruptions->records, [&](const auto& record) {
                    add(cpu.cpu, record, cpu.interruptions->isProtected);
                });
            }
        }
        if (sample.deadlines) {
            for (const Miss& miss : sample.deadlines->misses) {
                add(miss, *sample.deadlines);
            }
        }
        if (sample.starts) {
            for (const ProgramStart& start : sample.starts->programs) {
                instant(start.actor.name + " started", start.monotonicNs, toJson(start));
            }
        }
    }

    void addCounters(const CpuSample& cpu, std::uint64_t startNs) {
        const auto counter = [&](const char* title, const char* unit, double value) {
            event('C', trackOf(cpu.cpu), title, startNs, {{unit, value}});
        };
        counter("Hard IRQs", "a second", cpu.perSecond(cpu.hardIrqs));
        counter("Soft IRQs", "a second", cpu.perSecond(cpu.softIrqs));
        if (cpu.contextSwitches) {
            counter("Context switches", "a second", cpu.perSecond(*cpu.contextSwitches));
        }
        if (digest_.merged.offlineNs > 0U) {
            counter("Offline", "%", cpu.shareOf(cpu.offlineNs.value_or(0)) * 100);
        }
        if (const auto ownership = cpu.ownership()) {
            counter("Ownership", "%", *ownership * 100);
        }
    }

    void add(Cpu cpu, const Interruption& record, bool isProtected) {
        ++timelines_;
        slice(cpu, "Interruption", record.startNs, record.lengthNs,
              {{"at", formatter_.moment(record.startNs)},
               {"unlisted_turns", record.unlistedSegments}});
        for (const Segment& segment : record.timeline) {
            Json details{{"own_ns", segment.ownNs}, {"advice", segment.cause.advice(isProtected)}};
            if (segment.actor) {
                details["who"] = formatter_.segment(segment);
            }
            slice(cpu, segment.cause.label(), segment.startNs, segment.lengthNs, details);
        }
    }

    /// Misses overlap when a loop catches up, so each is an asynchronous slice. Its parts are sums,
    /// and lie inside it by their length and not by their time.
    void add(const Miss& miss, const Deadlines& deadlines) {
        if (++misses_ == 1) {
            name(workload, "Workload", "Misses");
        }
        const std::string more = fmt::format(R"(,"cat":"miss","id":"{}")", misses_);
        Json details{{"cause", nameOf(miss.cause)},
                     {"what", headingOf(miss, formatter_)},
                     {"deadline_ns", deadlines.deadlineNs},
                     {"advice", miss.advice(deadlines.isProtected)}};
        for (const Stack& stack : miss.stacks) {
            details[headingOf(stack)] = stack.frames;
        }
        event('b', workload, "Miss", miss.startNs, details, more);
        std::uint64_t ns = miss.startNs;
        for (const MissPart& part : miss.parts) {
            event('b', workload, part.label(), ns, toJson(part), more);
            event('e', workload, part.label(), ns += part.ns, Json::object(), more);
        }
        event('e', workload, "Miss", miss.startNs + miss.lengthNs, Json::object(), more);
    }

    const Digest& digest_;
    const Sink& sink_;
    TraceFormatter formatter_;
    std::uint64_t timelines_ = 0;
    std::uint64_t misses_ = 0;
    const char* separator_ = "\n";
};

} // namespace

void writeTrace(const Digest& digest, const Sink& sink) {
    TraceWriter(digest, sink).write();
}

} // namespace coreshield::report
