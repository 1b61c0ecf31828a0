#include "helper/protection/quieting.h"

#include "system/knob_search.h"

#include <fmt/format.h>
#include <sys/stat.h>

namespace coreshield {
namespace {

std::string some(const std::vector<std::string>& labels) {
    return labels.size() == 1 ? labels.front()
                              : fmt::format("{} and {} more", labels.front(), labels.size() - 1);
}

std::string suspectFor(const Knob& knob) {
    const bool isIrq = knob.kind == Knob::Kind::Irq;
    for (const char* tool : isIrq ? std::vector{"irqbalance", "tuned"}
                                  : std::vector{"tuned", "power-profiles-", "auto-cpufreq"}) {
        if (processNamed(tool)) {
            return fmt::format("Another program, probably {},", tool);
        }
    }
    return "Another program";
}

/// A user could keep a core by outlasting the helper.
bool isUsersOwn(const Knob& knob) {
    struct stat inode{};
    return knob.kind == Knob::Kind::Cpuset && stat(knob.path.c_str(), &inode) == 0 &&
           inode.st_uid != 0;
}

bool isUndone(const Setting& setting) {
    return setting.seen == setting.own ||
           (setting.written == setting.own && setting.refusal == 0 && !setting.pending);
}

/// A CPU goes offline when no mask has it, or the kernel would rewrite those. It returns first.
int turnOf(const Setting* setting) {
    if (setting->knob.kind != Knob::Kind::Online) {
        return 0;
    }
    return setting->written == "0" ? 1 : -1;
}

void write(Setting& setting) {
    const auto outcome = attempt([&] { setting.knob.write(setting.written); });
    setting.refusal = !outcome.ok() ? outcome.error()->systemCode() : 0;
    setting.seen = setting.knob.read().value_or(setting.seen);
    setting.pending = false;
}

} // namespace

void Quieting::apply(const KnobTargets& targets, News& news) {
    const CpuSet online = Machine::read().online;
    writeWhatIsDue(targets, news);
    // A driver may lay its XPS masks out anew when a CPU comes or goes. That is nobody's choice.
    if (Machine::read().online != online) {
        for (Setting& setting : ledger_) {
            if (setting.knob.kind == Knob::Kind::Xps) {
                setting.seen = setting.knob.read().value_or(setting.seen);
                setting.written.clear();
            }
        }
        writeWhatIsDue(targets, news);
    }
    if (reserved_.empty()) {
        std::erase_if(ledger_, isUndone);
        contested_.clear();
        backoff_.forget();
    }
}

void Quieting::writeWhatIsDue(KnobTargets targets, News& news) {
    const Machine machine = Machine::read();
    const bool wasQuieting = !std::exchange(reserved_, targets.reserved).empty();
    const auto newcomers = takeInKnobs(targets);
    for (const Setting& setting : ledger_) {
        targets.offlined = targets.offlined | setting.knob.offlines(targets);
    }
    std::vector<Setting*> due;
    for (Setting& setting : ledger_) {
        if (needsWrite(setting, targets, machine)) {
            due.push_back(&setting);
        }
    }
    if (!due.empty() || !newcomers.empty()) {
        // A full disk must not stand in the way of an undo.
        if (const auto saved = attempt(commit_); !reserved_.empty()) {
            saved.value();
        }
    }
    std::ranges::stable_sort(due, {}, turnOf);
    std::vector<std::string> moved;
    std::vector<std::string> repaired;
    for (Setting* setting : due) {
        write(*setting);
        const Knob& knob = setting->knob;
        const bool wasContested = contested_.erase(knob.path) > 0;
        const bool isNew =
            wasQuieting && knob.kind <= Knob::Kind::Cpuset && newcomers.contains(knob.path);
        if (setting->refusal == 0 && (wasContested || isNew)) {
            (wasContested ? repaired : moved).push_back(knob.label);
        }
    }
    if (!moved.empty()) {
        news.tell("newcomer", fmt::format("Moved {} off {}.", some(moved), reserved_.label()));
    }
    if (!repaired.empty()) {
        news.tell("setting", fmt::format("Another program changed {}. That has been corrected.",
                                         some(repaired)));
    }
    if (!reserved_.empty() && !due.empty()) {
        commit_();
    }
}

std::set<std::string> Quieting::takeInKnobs(const KnobTargets& targets) {
    if (ledger_.empty() && targets.reserved.empty()) {
        return {};
    }
    std::set<std::string> known;
    for (Setting& setting : ledger_) {
        setting.knob = findAgain(setting.knob).value_or(Knob{});
        known.insert(setting.knob.path);
    }
    std::erase_if(ledger_, [](const Setting& setting) { return setting.knob.path.empty(); });
    std::erase_if(contested_, [&](const std::string& path) { return !known.contains(path); });
    std::set<std::string> newcomers;
    for (const Knob& knob : findKnobs(targets)) {
        const auto now = known.contains(knob.path) ? std::nullopt : knob.read();
        if (!now) {
            continue;
        }
        const auto source = std::ranges::find_if(ledger_, [&](const Setting& each) {
            return knob.kind == Knob::Kind::Irq && each.knob.kind == Knob::Kind::IrqDefault &&
                   each.seen == *now;
        });
        ledger_.push_back(
            {.knob = knob, .own = source != ledger_.end() ? source->own : *now, .seen = *now});
        newcomers.insert(knob.path);
    }
    return newcomers;
}

bool Quieting::needsWrite(Setting& setting, const KnobTargets& targets, const Machine& machine) {
    const std::string& path = setting.knob.path;
    const auto now = setting.knob.read();
    if (!now) {
        return false;
    }
    if (*now != setting.seen && !(setting.pending && *now == setting.written)) {
        setting = {.knob = setting.knob, .own = *now};
        contested_.insert(path);
    }
    setting.seen = *now;
    const std::string wanted = setting.knob.wanted(setting.own, targets, machine);
    if (wanted == *now) {
        contested_.erase(path);
        setting.written = wanted;
        setting.pending = false;
        setting.refusal = 0;
        return false;
    }
    const bool mayWorkNow = setting.pending || reserved_.empty() || setting.refusal == ENOSPC ||
                            setting.refusal == EBUSY;
    // An empty mask is a value too, but before the first write nothing has been written.
    if ((wanted == setting.written && !wanted.empty() && !mayWorkNow) ||
        (contested_.contains(path) && !isUsersOwn(setting.knob) && !backoff_.allows(path))) {
        return false;
    }
    setting.written = wanted;
    setting.pending = true;
    return true;
}

void Quieting::report(Health& health) const {
    for (const Setting& setting : ledger_) {
        const Knob& knob = setting.knob;
        const CpuSet cpus = knob.holdsMask()    ? CpuSet::fromKernel(setting.seen)
                            : knob.cpus.empty() ? reserved_
                                                : knob.cpus;
        if (reserved_.empty()) {
            health.troubles.push_back(
                {cpus, fmt::format("{} is still {}, and not {} as before. The helper tries again "
                                   "when it next starts.",
                                   knob.path, setting.seen, setting.own)});
        } else if (contested_.contains(knob.path)) {
            health.troubles.push_back(
                {cpus,
                 fmt::format("{} keeps changing {}, {}. Stop that program, or have it avoid "
                             "{}.",
                             suspectFor(knob), knob.label, Backoff::policy, reserved_.label())});
        } else if (setting.refusal != 0 && knob.kind == Knob::Kind::Irq) {
            health.refusals[knob.path] = setting.refusal;
        } else if (setting.refusal != 0) {
            health.troubles.push_back(
                {cpus,
                 fmt::format("{} Check that the helper may write {}.",
                             Error::system("Cannot change " + knob.label, setting.refusal).what(),
                             knob.path)});
        }
    }
}

} // namespace coreshield
