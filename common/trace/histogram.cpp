#include "common/trace/histogram.h"

#include <algorithm>

namespace coreshield {
namespace {

void addBucket(std::vector<Histogram::Bucket>& buckets, Histogram::Bucket more) {
    const auto place =
        std::ranges::lower_bound(buckets, more.fromNs, {}, &Histogram::Bucket::fromNs);
    if (place != buckets.end() && place->fromNs == more.fromNs) {
        place->count += more.count;
    } else {
        buckets.insert(place, more);
    }
}

} // namespace

void Histogram::add(std::uint64_t ns) {
    addBucket(buckets, {startOf(indexOf(ns)), 1});
    ++count;
    totalNs += ns;
    maxNs = std::max(maxNs, ns);
}

void Histogram::add(const Histogram& other) {
    for (const Bucket& bucket : other.buckets) {
        addBucket(buckets, bucket);
    }
    count += other.count;
    totalNs += other.totalNs;
    maxNs = std::max(maxNs, other.maxNs);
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
