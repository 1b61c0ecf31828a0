#include "model/histogram.h"

#include <algorithm>

namespace coreshield {
namespace {

using Buckets = std::vector<Histogram::Bucket>;

Buckets::iterator addBucket(Buckets& buckets, Buckets::iterator place, Histogram::Bucket more) {
    if (place == buckets.end() || place->fromNs != more.fromNs) {
        return buckets.insert(place, more);
    }
    place->count += more.count;
    return place;
}

} // namespace

void Histogram::add(std::uint64_t ns) {
    const Bucket one{startOf(indexOf(ns)), 1};
    addBucket(buckets, std::ranges::lower_bound(buckets, one.fromNs, {}, &Bucket::fromNs), one);
    ++count;
    totalNs += ns;
    maxNs = std::max(maxNs, ns);
}

void Histogram::add(const Histogram& other) {
    auto place = buckets.begin();
    for (const Bucket& more : other.buckets) {
        place = std::find_if(place, buckets.end(),
                             [&](const Bucket& each) { return each.fromNs >= more.fromNs; });
        place = addBucket(buckets, place, more);
    }
    count += other.count;
    totalNs += other.totalNs;
    maxNs = std::max(maxNs, other.maxNs);
}

bool Histogram::isSound() const {
    return std::ranges::adjacent_find(buckets, std::greater_equal{}, &Bucket::fromNs) ==
               buckets.end() &&
           std::ranges::all_of(buckets, [](const Bucket& each) {
               return startOf(indexOf(each.fromNs)) == each.fromNs;
           });
}

std::vector<Histogram::Bar> Histogram::bars() const {
    constexpr std::size_t bucketsPerBar = 4;
    std::vector<Bar> all;
    for (const Bucket& bucket : buckets) {
        const std::size_t first =
            std::min(indexOf(bucket.fromNs), bucketCount - bucketsPerBar - 1) / bucketsPerBar *
            bucketsPerBar;
        if (all.empty() || all.back().fromNs != startOf(first)) {
            all.push_back({startOf(first), startOf(first + bucketsPerBar)});
        }
        all.back().count += bucket.count;
    }
    return all;
}

void Histogram::summarize() {
    const auto percentile = [this](std::uint64_t thousandths) {
        std::uint64_t seen = 0;
        for (const Bucket& bucket : buckets) {
            seen += bucket.count;
            if (seen * 1000 >= count * thousandths) {
                return std::min(startOf(indexOf(bucket.fromNs) + 1) - 1, maxNs);
            }
        }
        return maxNs;
    };
    p50Ns = percentile(500);
    p99Ns = percentile(990);
    p999Ns = percentile(999);
}

} // namespace coreshield
