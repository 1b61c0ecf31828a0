#include "client/live_recording.h"

#include "base/json.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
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
    recorder_ = std::make_unique<recording::Recorder>(file, header, tell);
    file_ = file;
    tell_ = std::move(tell);
    keepNs_ = header.keepNs;
    lastStatus_.clear();
    add(status);
}

void LiveRecording::add(const Sample& sample) {
    if (recorder_ && isHolding()) {
        recorder_->pause();
        held_.emplace_back(sample);
    } else if (recorder_) {
        recorder_->add(sample);
    }
    latestNs_ = sample.monotonicNs;
    forgetOld();
}

void LiveRecording::forgetOld() {
    const auto timeOf = [](const auto& each) { return each.monotonicNs; };
    for (; !held_.empty() && std::visit(timeOf, held_.front()) + keepNs_ < latestNs_;
         held_.pop_front()) {
        if (auto* change = std::get_if<recording::Change>(&held_.front());
            change != nullptr && change->status) {
            statusBeforeHeld_ = std::move(change->status);
        }
    }
}

void LiveRecording::save() {
    constexpr std::uint64_t afterNs = 1'000'000'000;
    const auto first = std::ranges::find(held_, 0U, &Held::index);
    if (recorder_ && first != held_.end()) {
        const std::uint64_t startNs = std::get<Sample>(*first).startNs();
        std::string mark;
        if (saves_ == 0 || startNs > savingUntilNs_ + afterNs) { // Or it goes on from the last.
            mark = filled(translate("recordings", "Miss %1"), ++saves_);
            tell_(filled(translate("recordings", "Saving what led up to this, as %1."),
                         printable(file_.native()) + "@" + mark));
        }
        recorder_->add(
            {startNs, std::exchange(statusBeforeHeld_, std::nullopt), std::nullopt, mark});
        for (const Held& each : std::exchange(held_, {})) {
            std::visit([this](const auto& value) { recorder_->add(value); }, each);
        }
    }
    savingUntilNs_ = latestNs_ + afterNs;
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
        if (isHolding()) {
            held_.emplace_back(std::move(change));
        } else {
            recorder_->add(std::move(change));
        }
    }
}

Result<std::string> LiveRecording::end() {
    const auto recorder = std::move(recorder_);
    if (!recorder) {
        return std::string();
    }
    if (keepNs_ > 0 && saves_ == 0) {
        recorder->discard();
        return translate("recordings", "Nothing was missed, so nothing was saved.");
    }
    recorder->finish();
    if (const auto& failure = recorder->failure()) {
        return *failure;
    }
    return keepNs_ == 0
               ? recorder->outcome()
               : filled(translate("recordings", "Saved in %1. Its last mark is \"Miss %2\"."),
                        printable(file_.native()), formatCount(saves_));
}

} // namespace coreshield
