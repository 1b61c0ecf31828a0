// What a protection can do on request, each at a cost.
#pragma once

#include "base/translation.h"

#include <array>
#include <vector>

namespace coreshield {

enum class ProtectOption {
    Redirect,
    Pinned,
    Performance,
    ShallowIdle,
    SlowVmstat,
    NoTurbo,
    OfflineSibling
};

/// These are also the command line's flags, and the words in the rules file and on the bus.
constexpr auto namesOf(ProtectOption /*tag*/) {
    return std::array{"redirect",    "pinned",   "performance",    "shallow-idle",
                      "slow-vmstat", "no-turbo", "offline-sibling"};
}

/// In rising order, each once.
using ProtectOptions = std::vector<ProtectOption>;

struct OptionText {
    ProtectOption option;
    const char* effect;
    const char* cost;
};

inline constexpr std::array optionTexts{
    OptionText{
        ProtectOption::Redirect,
        CORE_SHIELD_TEXT("options", "Send intruders elsewhere, instead of refusing them"),
        CORE_SHIELD_TEXT(
            "options", "They are not told. The request is rewritten in the program's own memory.")},
    OptionText{ProtectOption::Pinned,
               CORE_SHIELD_TEXT("options", "Do not balance load among these CPUs"),
               CORE_SHIELD_TEXT(
                   "options",
                   "Threads stay where they are, even if they share a CPU while another idles.")},
    OptionText{
        ProtectOption::Performance, CORE_SHIELD_TEXT("options", "Use the performance governor"),
        CORE_SHIELD_TEXT("options", "More power and heat, also on CPUs that share the frequency.")},
    OptionText{
        ProtectOption::ShallowIdle, CORE_SHIELD_TEXT("options", "Keep out of deep idle states"),
        CORE_SHIELD_TEXT("options", "More power while idle, and less turbo for the other cores.")},
    OptionText{ProtectOption::SlowVmstat,
               CORE_SHIELD_TEXT("options", "Gather memory statistics every 2 minutes"),
               CORE_SHIELD_TEXT("options", "The whole machine's memory counters lag by as much.")},
    OptionText{ProtectOption::NoTurbo,
               CORE_SHIELD_TEXT("options", "Turn turbo off, for a steady speed"),
               CORE_SHIELD_TEXT("options", "A lower top speed, on most machines for every CPU.")},
    OptionText{ProtectOption::OfflineSibling,
               CORE_SHIELD_TEXT("options", "Take the other thread of each core offline"),
               CORE_SHIELD_TEXT(
                   "options", "The machine loses those CPUs, and what is pinned there is moved.")}};

bool has(const ProtectOptions& options, ProtectOption option);
std::vector<std::string> optionNames(const ProtectOptions& options);
/// Takes any letter case, and _ for -. Throws, listing the options, if a name is none.
ProtectOptions parseOptions(const std::vector<std::string>& names);

} // namespace coreshield
