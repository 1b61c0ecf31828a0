#include "base/cpu_set.h"

#include "base/error.h"
#include "base/text.h"
#include "base/translation.h"

#include <algorithm>
#include <bit>
#include <fmt/ranges.h>
#include <strings.h>

namespace coreshield {
namespace {

constexpr Cpu wordBits = 64;

Error badList(const std::string& why, Cpu last) {
    return {ErrorKind::InvalidArgument,
            filled(translate("cpus", "%1 Use CPUs from 0 to %2, in a list such as %3."), why, last,
                   last >= 5 ? "1,3-5" : "0-" + std::to_string(last))};
}

/// One piece of a list: `A`, `A-B`, `A-B:STRIDE` (taskset) or `A-B:USED/GROUP` (the kernel).
class Piece {
public:
    Piece(std::string_view text, Cpu last) : text_(text), last_(last) {}

    /// libvirt writes `^3` for a CPU to leave out, and tuned also `!3`.
    bool excludes() const { return text_.starts_with('^') || text_.starts_with('!'); }

    void addTo(CpuSet& set) const {
        const auto [range, pattern] = cut(text_.substr(excludes() ? 1 : 0), ':');
        const auto [low, high] = cut(range, '-');
        const bool all = strcasecmp(std::string(range).c_str(), "all") == 0;
        const Cpu from = all ? 0 : cpu(low);
        const Cpu to = all ? last_ : cpu(high.value_or(low));
        if (from > to) {
            reject(translate("cpus", "\"%1\" runs backwards."));
        }
        Cpu used = 1;
        Cpu group = 1;
        if (pattern) {
            const auto [first, second] = cut(*pattern, '/');
            used = second ? number(first) : 1;
            group = number(second.value_or(first));
            if ((!all && !high) || used == 0 || used > group) {
                reject(translate("cpus", "\"%1\" has a stride that cannot be used."));
            }
        }
        for (Cpu each = from; each <= to; ++each) {
            if ((each - from) % group < used) {
                set.insert(each);
            }
        }
    }

private:
    Cpu number(std::string_view digits) const {
        if (digits == "N") {
            return last_;
        }
        if (!isDecimal(digits)) {
            reject(translate("cpus", "\"%1\" is not a CPU number or range."));
        }
        return toNumber<Cpu>(digits).value_or(CpuSet::capacity);
    }

    Cpu cpu(std::string_view digits) const {
        const Cpu value = number(digits);
        if (value > last_) {
            reject(translate("cpus", "\"%1\" is out of range."));
        }
        return value;
    }

    [[noreturn]] void reject(const std::string& why) const {
        throw badList(filled(why, printable(text_, 40)), last_);
    }

    std::string_view text_;
    Cpu last_;
};

/// `0x0c`, or with the kernel's commas between groups of eight digits, `0x1,00000000`.
CpuSet parseMask(std::string_view text, Cpu last) {
    const auto groups = split(text.substr(2), ",");
    const std::string digits = lowerCase(fmt::to_string(fmt::join(groups, "")));
    const auto reject = [&](const std::string& why) {
        throw badList(filled(why, printable(text, 40)), last);
    };
    if (groups.empty() || digits.find_first_not_of("0123456789abcdef") != std::string::npos ||
        std::any_of(groups.begin() + 1, groups.end(), [](auto each) { return each.size() != 8; })) {
        reject(translate("cpus",
                         "\"%1\" is not a mask such as 0x0c. A mask cannot be mixed with a list."));
    }
    CpuSet set;
    for (Cpu cpu = 0; cpu < digits.size() * 4; ++cpu) {
        const auto digit =
            std::string_view("0123456789abcdef").find(digits[digits.size() - 1 - (cpu / 4)]);
        if (((digit >> (cpu % 4)) & 1) != 0) {
            cpu <= last ? set.insert(cpu) : reject(translate("cpus", "\"%1\" is out of range."));
        }
    }
    return set;
}

} // namespace

CpuSet CpuSet::fromList(std::span<const Cpu> cpus) {
    CpuSet set;
    for (const Cpu cpu : cpus) {
        set.insert(cpu);
    }
    return set;
}

CpuSet CpuSet::parse(std::string_view text, Cpu last) {
    CpuSet set;
    CpuSet excluded;
    if (lowerCase(trimmed(text).substr(0, 2)) == "0x") {
        set = parseMask(trimmed(text), last);
    } else {
        for (const auto word : split(text, ", \t\r\n")) {
            const Piece piece(word, last);
            piece.addTo(piece.excludes() ? excluded : set);
        }
    }
    if (excluded.includes(set)) {
        throw badList(
            excluded.empty()
                ? translate("cpus", "The CPU list is empty.")
                : filled(translate("cpus",
                                   "\"%1\" leaves no CPU. To take all but some, write all,^%2."),
                         printable(trimmed(text), 40), excluded.list().front()),
            last);
    }
    return set - excluded;
}

CpuSet CpuSet::fromKernel(std::string_view text) {
    const auto list = trimmed(text);
    return list.empty() || list == "(null)" ? CpuSet{} : parse(list, capacity - 1);
}

CpuSet CpuSet::fromHex(std::string_view text) {
    const auto groups = split(trimmed(text), ",");
    CpuSet set;
    for (std::size_t index = 0; index < groups.size(); ++index) {
        const std::string_view group = groups[groups.size() - 1 - index];
        std::uint32_t bits = 0;
        const auto [end, failure] = std::from_chars(group.begin(), group.end(), bits, 16);
        if (failure != std::errc{} || end != group.end()) {
            throw Error(ErrorKind::Failed, "\"{}\" is no CPU mask.", printable(text, 40));
        }
        for (; bits != 0; bits &= bits - 1) {
            set.insert(static_cast<Cpu>(index * 32) + static_cast<Cpu>(std::countr_zero(bits)));
        }
    }
    return set;
}

std::string CpuSet::toHex() const {
    std::string text;
    for (std::size_t group = words_.size() * 2; group-- > 0;) {
        const auto bits = static_cast<std::uint32_t>(words_[group / 2] >> (group % 2 * 32));
        if (!text.empty()) {
            text += fmt::format(",{:08x}", bits);
        } else if (bits != 0) { // The kernel refuses more groups than it has CPUs for.
            text = fmt::format("{:x}", bits);
        }
    }
    return text.empty() ? "0" : text;
}

CpuSet CpuSet::fromWords(std::span<const std::uint64_t> words) {
    CpuSet set;
    set.words_.assign(words.begin(), words.end());
    set.trim();
    return set;
}

CpuSet CpuSet::fromBytes(std::span<const std::uint8_t> bytes) {
    std::vector<std::uint64_t> words((bytes.size() + 7) / 8);
    std::ranges::copy(bytes, reinterpret_cast<std::uint8_t*>(words.data()));
    return fromWords(words);
}

void CpuSet::insert(Cpu cpu) {
    if (cpu >= capacity) {
        throw Error(ErrorKind::InvalidArgument, "There is no CPU {}: Linux stops at {}.", cpu,
                    capacity - 1);
    }
    words_.resize(std::max<std::size_t>(words_.size(), (cpu / wordBits) + 1));
    words_[cpu / wordBits] |= std::uint64_t{1} << (cpu % wordBits);
}

std::size_t CpuSet::size() const {
    std::size_t count = 0;
    for (const auto word : words_) {
        count += static_cast<std::size_t>(std::popcount(word));
    }
    return count;
}

bool CpuSet::contains(Cpu cpu) const {
    return cpu / wordBits < words_.size() &&
           ((words_[cpu / wordBits] >> (cpu % wordBits)) & 1) != 0;
}

std::vector<Cpu> CpuSet::list() const {
    std::vector<Cpu> cpus;
    for (Cpu index = 0; index < words_.size(); ++index) {
        for (auto word = words_[index]; word != 0; word &= word - 1) {
            cpus.push_back((index * wordBits) + static_cast<Cpu>(std::countr_zero(word)));
        }
    }
    return cpus;
}

std::string CpuSet::toString() const {
    std::string text;
    for (const Cpu cpu : list()) {
        if (cpu == 0 || !contains(cpu - 1)) {
            text += fmt::format("{}{}", text.empty() ? "" : ",", cpu);
        } else if (!contains(cpu + 1)) {
            text += fmt::format("-{}", cpu);
        }
    }
    return text;
}

std::string CpuSet::label() const {
    return filled(size() == 1 ? translate("cpus", "CPU %1") : translate("cpus", "CPUs %1"),
                  toString());
}

CpuSet CpuSet::operator|(const CpuSet& other) const {
    CpuSet result = *this;
    result.words_.resize(std::max(words_.size(), other.words_.size()));
    for (std::size_t index = 0; index < other.words_.size(); ++index) {
        result.words_[index] |= other.words_[index];
    }
    return result;
}

CpuSet CpuSet::operator-(const CpuSet& other) const {
    CpuSet result = *this;
    for (std::size_t index = 0; index < std::min(words_.size(), other.words_.size()); ++index) {
        result.words_[index] &= ~other.words_[index];
    }
    result.trim();
    return result;
}

void CpuSet::trim() {
    while (!words_.empty() && words_.back() == 0) {
        words_.pop_back();
    }
}

} // namespace coreshield
