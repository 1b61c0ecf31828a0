#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace coreshield {

using Cpu = std::uint32_t;

class CpuSet {
public:
    /// The most CPUs that a Linux kernel can be built for.
    static constexpr Cpu capacity = 8192;

    CpuSet() = default;
    CpuSet(std::initializer_list<Cpu> cpus) : CpuSet(fromList(cpus)) {}

    /// Reads a list as the kernel, taskset or systemd would take it. `last` is the machine's
    /// highest CPU, which "N" and "all" refer to. Throws an error that names the bad piece.
    static CpuSet parse(std::string_view text, Cpu last);
    /// Reads a list that the kernel printed, which may be blank or "(null)".
    static CpuSet fromKernel(std::string_view text);
    /// Reads a mask of 32-bit groups, in which "1,00000001" is CPUs 0 and 32.
    static CpuSet fromHex(std::string_view text);
    static CpuSet fromList(std::span<const Cpu> cpus);
    static CpuSet fromWords(std::span<const std::uint64_t> words);
    /// Reads a mask as systemd sends it.
    static CpuSet fromBytes(std::span<const std::uint8_t> bytes);

    void insert(Cpu cpu);

    bool empty() const { return words_.empty(); }
    std::size_t size() const;
    bool contains(Cpu cpu) const;
    bool includes(const CpuSet& other) const { return (other - *this).empty(); }
    bool intersects(const CpuSet& other) const { return !(*this & other).empty(); }

    /// In rising order.
    std::vector<Cpu> list() const;
    /// The kernel's mask layout, without trailing zero words.
    const std::vector<std::uint64_t>& words() const { return words_; }
    /// "0-2,5"
    std::string toString() const;
    std::string toHex() const;
    /// "CPU 3" or "CPUs 0-2,5"
    std::string label() const;

    CpuSet operator|(const CpuSet& other) const;
    CpuSet operator&(const CpuSet& other) const { return *this - (*this - other); }
    CpuSet operator-(const CpuSet& other) const;
    bool operator==(const CpuSet& other) const = default;

private:
    void trim();

    std::vector<std::uint64_t> words_;
};

/// The union of the `cpus` of the rows that `chosen` accepts.
template <class Row>
CpuSet cpusOf(const std::vector<Row>& rows, const auto& chosen) {
    CpuSet cpus;
    for (const Row& row : rows) {
        cpus = chosen(row) ? cpus | row.cpus : cpus;
    }
    return cpus;
}

template <class Row>
CpuSet cpusOf(const std::vector<Row>& rows) {
    return cpusOf(rows, [](const Row&) { return true; });
}

} // namespace coreshield
