#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace coreshield {

/// Lengths of time on a log scale: 16 buckets to each doubling, and only those in use.
struct Histogram {
    struct Bucket {
        static constexpr bool isRow = true;
        static void fields(auto& self, auto&& visit) {
            visit("from_ns", self.fromNs);
            visit("count", self.count);
        }

        std::uint64_t fromNs = 0;
        std::uint64_t count = 0;
    };

    struct Bar {
        std::uint64_t fromNs = 0;
        std::uint64_t toNs = 0;
        std::uint64_t count = 0;
    };

    static void fields(auto& self, auto&& visit) {
        visit("count", self.count);
        visit("total_ns", self.totalNs);
        visit("p50_ns", self.p50Ns);
        visit("p99_ns", self.p99Ns);
        visit("p999_ns", self.p999Ns);
        visit("max_ns", self.maxNs);
        visit("buckets", self.buckets);
    }

    static constexpr std::size_t bucketCount = 976;
    static constexpr std::size_t indexOf(std::uint64_t ns) {
        const auto shift = static_cast<std::size_t>(std::bit_width(ns >> 5));
        return (shift * 16) + (ns >> shift);
    }
    static constexpr std::uint64_t startOf(std::size_t index) {
        return index < 16 ? index : std::uint64_t{16 + (index % 16)} << ((index / 16) - 1);
    }

    void add(std::uint64_t ns);
    void add(const Histogram& other);
    /// Works out the percentiles. Each is its bucket's end, so at most a sixteenth too high.
    void summarize();
    /// For one from a file: whether its buckets are in their places.
    bool isSound() const;
    /// For drawing: four to each doubling.
    std::vector<Bar> bars() const;

    std::uint64_t count = 0;
    std::uint64_t totalNs = 0;
    std::uint64_t p50Ns = 0;
    std::uint64_t p99Ns = 0;
    std::uint64_t p999Ns = 0;
    std::uint64_t maxNs = 0;
    std::vector<Bucket> buckets; // In rising order.
};

} // namespace coreshield
