#include "client/live_recording.h"

#include "base/json.h"
#include "base/rows.h"
#include "base/text.h"
#include "system/topology.h"

#include <fstream>
#include <sys/utsname.h>

namespace coreshield {
namespace {

/// From the first line that has `key` before `separator`. It reads no further, as /proc/cpuinfo is
/// long on a large machine.
std::string valueIn(const Path& file, std::string_view key, char separator) {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        if (const auto [name, value] = cut(line, separator); value && trimmed(name) == key) {
            return std::string(trimmed(*value));
        }
    }
    return {};
}

recording::MachineDescription describeMachine() {
    const Path& root = kernel().root;
    const Topology topology = Topology::read(root);
    const Path cpuInfo = root / "proc/cpuinfo";
    const std::string flags = valueIn(cpuInfo, "flags", ':');
    std::string system = valueIn(root / "etc/os-release", "PRETTY_NAME", '=');
    std::erase(system, '"');
    const Path firmware = root / "sys/class/dmi/id";
    utsname names{};
    uname(&names);
    return {.host = printable(readValue(root / "proc/sys/kernel/hostname")),
            .system = printable(system),
            .kernel = printable(readValue(root / "proc/sys/kernel/osrelease")),
            .architecture = names.machine,
            .processor = printable(valueIn(cpuInfo, "model name", ':')),
            .product = printable(trimmed(readValue(firmware / "sys_vendor") + ' ' +
                                         readValue(firmware / "product_name"))),
            .isVirtual = contains(split(flags), "hypervisor"),
            .cores = static_cast<std::uint32_t>(topology.cores.size()),
            .online = topology.machine.online,
            .isolated = topology.machine.isolated,
            .tickless = topology.machine.tickless};
}

} // namespace

void LiveRecording::begin(const Path& file, recording::Header header, const Status& status,
                          recording::Recorder::Listener tell) {
    header.machine = describeMachine();
    recorder_ = std::make_unique<recording::Recorder>(file, header, std::move(tell));
    lastStatus_.clear();
    add(status);
}

void LiveRecording::add(const Sample& sample) {
    if (recorder_) {
        recorder_->add(sample);
    }
}

void LiveRecording::add(const Status& status) {
    if (const std::string text = recorder_ ? toJson(status).dump() : "";
        std::exchange(lastStatus_, text) != text) {
        note({.status = status});
    }
}

void LiveRecording::note(recording::Change change) {
    if (recorder_) {
        change.monotonicNs = monotonicNs();
        recorder_->add(std::move(change));
    }
}

Result<std::string> LiveRecording::end() {
    const auto recorder = std::move(recorder_);
    if (!recorder) {
        return std::string();
    }
    recorder->finish();
    const auto& failure = recorder->failure();
    return failure ? Result<std::string>(*failure) : recorder->outcome();
}

} // namespace coreshield
