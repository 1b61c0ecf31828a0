#include "tools/doctor/boot_parameters.h"

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"

#include <algorithm>
#include <map>

namespace coreshield::doctor {
namespace {

enum class Winner { First, Last };

struct Mention {
    bool has(const char* flag) const { return contains(flags, flag); }
    bool isolates() const { return has("domain") || !(has("nohz") || has("managed_irq")); }

    std::string shown;
    std::optional<CpuSet> cpus; // Empty if the kernel rejects the list.
    std::vector<std::string_view> flags;
};

std::optional<CpuSet> kernelList(std::string_view text, Cpu last) {
    for (const std::string_view piece : split(text, ", \t")) {
        if (piece.find_first_of("^!xX") != std::string_view::npos ||
            (contains(piece, ':') && !contains(piece, '/'))) {
            return std::nullopt; // The kernel knows no exclusion, no mask, and not taskset's
                                 // stride.
        }
    }
    const auto cpus =
        attempt([&] { return split(text, ", \t").empty() ? CpuSet{} : CpuSet::parse(text, last); });
    return cpus.ok() ? std::optional(cpus.value()) : std::nullopt;
}

/// isolcpus= takes whatever begins with a letter for a flag, also "all" and "N".
Mention mentionOf(const BootWord& word, Cpu last) {
    Mention mention{.shown = printable(word.text, 200)};
    std::string_view rest = word.value;
    while (word.name == "isolcpus" && !rest.empty() &&
           lowerCase(rest.substr(0, 1)).find_first_of("abcdefghijklmnopqrstuvwxyz") == 0) {
        const auto [flag, tail] = cut(rest, ',');
        mention.flags.push_back(flag);
        rest = tail.value_or("");
    }
    mention.cpus = mention.flags.empty() || !rest.empty() ? kernelList(rest, last) : std::nullopt;
    return mention;
}

std::string fateOfBadList(std::string_view name) {
    if (name == "rcu_nocbs") {
        return translate("doctor", "The kernel takes it for all CPUs.");
    }
    return name == "irqaffinity"
               ? translate("doctor",
                           "The kernel keeps the boot CPU, and what stands before the mistake.")
               : translate("doctor", "The kernel ignores all of it.");
}

/// Returns the mention that counts.
Mention settle(CpuRequest& request, const std::vector<BootWord>& words, std::string_view name,
               Cpu last, Winner winner) {
    Mention chosen;
    for (const BootWord& word : words) {
        if (word.name != name) {
            continue;
        }
        Mention mention = mentionOf(word, last);
        request.written += (request.written.empty() ? "" : " ") + mention.shown;
        if (word.isForInit) {
            request.mistakes.push_back(filled(
                translate("doctor",
                          "%1 stands after \"--\", so it goes to init and not to the kernel."),
                mention.shown));
        } else if (!mention.cpus) {
            request.mistakes.push_back(
                filled(translate("doctor", "%1 is no list of CPUs from 0 to %2. %3"), mention.shown,
                       last, fateOfBadList(name)));
            if (name == "rcu_nocbs") {
                chosen = {mention.shown, CpuSet::parse("all", last)};
            }
        } else if (!mention.isolates() && chosen.cpus) { // The first wins for each flag by itself.
            continue;
        } else if (!chosen.cpus || !chosen.isolates()) {
            chosen = std::move(mention);
        } else if (mention.shown != chosen.shown) {
            if (winner == Winner::Last) {
                std::swap(chosen, mention);
            }
            request.mistakes.push_back(
                filled(translate("doctor", "It is given more than once: %1 wins over %2."),
                       chosen.shown, mention.shown));
        }
    }
    request.cpus = chosen.cpus.value_or(CpuSet{});
    return chosen;
}

/// The kernel drops a whole word if an earlier one has given any of its flags other CPUs.
CpuSet managedIrqsOf(const std::vector<BootWord>& words, Cpu last) {
    std::map<std::string_view, CpuSet> accepted;
    for (const BootWord& word : words) {
        if (word.isForInit || (word.name != "isolcpus" && word.name != "nohz_full")) {
            continue;
        }
        Mention mention = mentionOf(word, last);
        if (word.name == "nohz_full" || mention.isolates()) {
            mention.flags.emplace_back(word.name == "nohz_full" ? "nohz" : "domain");
        }
        const CpuSet cpus = mention.cpus.value_or(CpuSet{});
        if (!cpus.empty() && std::ranges::all_of(mention.flags, [&](std::string_view flag) {
                return !accepted.contains(flag) || accepted[flag] == cpus;
            })) {
            std::ranges::for_each(mention.flags,
                                  [&](std::string_view flag) { accepted[flag] = cpus; });
        }
    }
    return accepted["managed_irq"];
}

} // namespace

std::vector<BootWord> splitCommandLine(std::string_view text) {
    std::vector<BootWord> words;
    bool isForInit = false;
    for (text = trimmed(text); !text.empty(); text = trimmed(text)) {
        std::size_t length = 0;
        for (bool quoted = false;
             length < text.size() &&
             (quoted || whitespace.find(text[length]) == std::string_view::npos);
             ++length) {
            quoted = quoted != (text[length] == '"');
        }
        std::string bare(text.substr(0, length));
        std::erase(bare, '"');
        const auto [name, value] = cut(bare, '=');
        BootWord& word =
            words.emplace_back(BootWord{std::string(text.substr(0, length)), std::string(name),
                                        std::string(value.value_or("")), isForInit});
        std::ranges::replace(word.name, '-', '_');
        isForInit = isForInit || bare == "--";
        text.remove_prefix(length);
    }
    return words;
}

BootParameters BootParameters::parse(std::string_view commandLine, Cpu last) {
    const auto words = splitCommandLine(commandLine);
    BootParameters found;
    const Mention isolation = settle(found.isolcpus, words, "isolcpus", last, Winner::First);
    settle(found.nohzFull, words, "nohz_full", last, Winner::First);
    settle(found.rcuNocbs, words, "rcu_nocbs", last, Winner::Last);
    settle(found.irqAffinity, words, "irqaffinity", last, Winner::Last);

    if (isolation.has("nohz") && found.nohzFull.cpus.empty()) {
        found.nohzFull = {isolation.shown, found.isolcpus.cpus, found.nohzFull.mistakes};
    }
    if (!isolation.isolates()) {
        found.isolcpus.cpus = {};
    }
    found.managedIrqs = managedIrqsOf(words, last);
    return found;
}

} // namespace coreshield::doctor
