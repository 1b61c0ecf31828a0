#include "tools/hypercalls/campaign.h"

#include "base/error.h"
#include "base/text.h"
#include "model/budget.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <ranges>
#include <set>

namespace coreshield::hypercalls {
namespace {

constexpr std::uint64_t longestDelayNs = 60'000'000'000;

/// x86's, from linux/kvm_para.h.
constexpr auto knownCalls =
    std::to_array<std::pair<std::string_view, std::uint64_t>>({{"clock-pairing", 9},
                                                               {"kick-cpu", 5},
                                                               {"poll-irq", 1},
                                                               {"sched-yield", 11},
                                                               {"send-ipi", 10}});

template <class... Values>
[[noreturn]] void reject(fmt::format_string<Values...> pattern, Values&&... values) {
    throw Error(ErrorKind::InvalidArgument, fmt::format(pattern, std::forward<Values>(values)...));
}

std::optional<std::uint64_t> toWord(std::string_view text) {
    if (!text.starts_with("0x")) {
        return toNumber<std::uint64_t>(text);
    }
    std::uint64_t value = 0;
    const auto [end, failure] = std::from_chars(text.begin() + 2, text.end(), value, 16);
    return failure == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

void applySetting(Call& call, std::string_view key, std::string_view value) {
    if (key == "repeat") {
        call.repeats = toWord(value).value_or(0);
        if (call.repeats == 0 || call.repeats > Campaign::maxCalls) {
            reject("repeat takes 1 to {}, not \"{}\".", Campaign::maxCalls, printable(value, 40));
        }
    } else if (key == "delay") {
        call.delayNs = toDurationNs(value).value_or(UINT64_MAX);
        if (call.delayNs > longestDelayNs) {
            reject("delay takes a time with its unit, such as 50us, of up to 60s, not \"{}\".",
                   printable(value, 40));
        }
    } else {
        reject("There is no setting \"{}\". Choose from repeat and delay.", printable(key, 40));
    }
}

Call callOf(const std::vector<std::string_view>& words) {
    std::string name(words[0]);
    std::ranges::replace(name, '_', '-');
    const auto* known = std::ranges::find(knownCalls, name, [](auto each) { return each.first; });
    const auto number = known != knownCalls.end() ? known->second : toWord(name);
    if (!number) {
        reject("There is no call \"{}\". Give its number, or one of {}.", printable(words[0], 40),
               fmt::join(std::views::keys(knownCalls), ", "));
    }
    Call call{*number};
    std::size_t arguments = 0;
    std::set<std::string_view> keys;
    for (const std::string_view word : words | std::views::drop(1)) {
        if (const auto [key, value] = cut(word, '='); value) {
            applySetting(call, key, *value);
            if (!keys.insert(key).second) {
                reject("{} is given twice. Leave one out.", key);
            }
        } else if (const auto argument = toWord(word);
                   argument && arguments < call.arguments.size()) {
            call.arguments.at(arguments++) = *argument;
        } else {
            reject("\"{}\" is not understood. A call takes up to 4 numbers, such as 7 "
                   "or 0x1f, then repeat=N and delay=TIME.",
                   printable(word, 40));
        }
    }
    return call;
}

/// In lower case, without its comment, and without spaces around "=".
std::string normalized(std::string_view line) {
    std::string text;
    for (const std::string_view word : split(cut(line, '#').first)) {
        text += (text.empty() || text.ends_with('=') || word.starts_with('=') ? "" : " ") +
                lowerCase(word);
    }
    return text;
}

void requireVersion(const std::string& line) {
    const auto words = split(line, " =");
    const auto version =
        words.size() == 2 && words[0] == "version" ? toNumber<unsigned>(words[1]).value_or(0) : 0;
    if (version == 0) {
        reject("A campaign begins with the line \"version 1\".");
    }
    if (version > Campaign::version) {
        reject("Version {} is from a newer Core Shield; this one reads up to version {}.", version,
               Campaign::version);
    }
}

} // namespace

std::string Call::name() const {
    const auto* known =
        std::ranges::find(knownCalls, number, [](auto each) { return each.second; });
    return known != knownCalls.end() ? std::string(known->first) : std::to_string(number);
}

Campaign Campaign::parse(std::string_view text, const std::string& fileName) {
    if (text.size() > maxBytes) {
        reject("{} is larger than 64 KiB, the most for a campaign. Use repeat=N.", fileName);
    }
    if (text.find('\0') != std::string_view::npos) {
        reject("{} is not plain text; perhaps it is UTF-16. Save it as UTF-8.", fileName);
    }
    text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    const char lineEnd = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    Campaign campaign;
    bool hasVersion = false;
    for (std::size_t number = 1; !text.empty(); ++number) {
        const auto [whole, rest] = cut(text, lineEnd);
        const std::string line = normalized(whole);
        text = rest.value_or("");
        try {
            if (!line.empty() && std::exchange(hasVersion, true)) {
                campaign.calls.push_back(callOf(split(line)));
            } else if (!line.empty()) {
                requireVersion(line);
            }
            if (campaign.calls.size() > maxLines || campaign.callCount() > maxCalls) {
                reject("A campaign makes at most {} calls, from {} lines. Split it.",
                       formatCount(maxCalls), formatCount(maxLines));
            }
        } catch (const Error& error) {
            reject("{}, line {}: {}", fileName, number, error.what());
        }
    }
    if (campaign.calls.empty()) {
        reject(
            "{} has no call. After \"version 1\", write a line such as \"poll-irq repeat=10000\".",
            fileName);
    }
    return campaign;
}

Campaign Campaign::builtIn() {
    return {{callOf({"poll-irq", "repeat=10000"})}};
}

std::uint64_t Campaign::callCount() const {
    std::uint64_t count = 0;
    for (const Call& call : calls) {
        count += call.repeats;
    }
    return count;
}

std::uint64_t Campaign::delayNs() const {
    std::uint64_t sum = 0;
    for (const Call& call : calls) {
        sum += call.repeats * call.delayNs;
    }
    return sum;
}

} // namespace coreshield::hypercalls
