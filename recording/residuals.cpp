#include "recording/residuals.h"

#include <map>

namespace coreshield::recording {
namespace {

constexpr std::uint64_t plus = 1;
constexpr std::uint64_t minus = UINT64_MAX;

void addTimes(Histogram& histogram, Histogram more, std::uint64_t factor) {
    const std::uint64_t maxNs = histogram.maxNs ^ more.maxNs;
    more.count *= factor;
    more.totalNs *= factor;
    for (Histogram::Bucket& bucket : more.buckets) {
        bucket.count *= factor;
    }
    histogram.add(more);
    std::erase_if(histogram.buckets, [](const Histogram::Bucket& each) { return each.count == 0; });
    histogram.maxNs = maxNs;
    histogram.summarize();
}

/// Each interruption that has a record is in the histograms too.
void addRecordsToHistograms(Interruptions& traced, std::uint64_t factor) {
    Histogram all;
    std::map<Cause, Histogram> byCause;
    for (const Interruption& record : traced.records) {
        all.add(record.lengthNs);
        std::map<Histogram*, std::uint64_t> own;
        for (const Segment& segment : record.timeline) {
            own[&byCause[segment.cause]] += segment.ownNs;
        }
        for (const auto& [lengths, ns] : own) {
            lengths->add(ns);
        }
    }
    addTimes(traced.lengths, std::move(all), factor);
    for (CauseTally& tally : traced.causes) {
        if (auto found = byCause.extract(tally.cause)) {
            addTimes(tally.lengths, std::move(found.mapped()), factor);
        }
    }
}

} // namespace

void toResiduals(Sample& sample) {
    for (CpuSample& cpu : sample.cpus) {
        if (!cpu.interruptions) {
            continue;
        }
        addRecordsToHistograms(*cpu.interruptions, minus);
        std::vector<Interruption>& records = cpu.interruptions->records;
        std::ranges::sort(records, std::greater{}, &Interruption::startNs);
        std::uint64_t laterNs = sample.monotonicNs;
        for (Interruption& record : records) {
            for (Segment& segment : record.timeline) {
                segment.startNs -= record.startNs;
                segment.ownNs ^= segment.lengthNs;
                segment.lengthNs ^= record.lengthNs;
            }
            laterNs = std::exchange(record.startNs, laterNs - record.startNs);
            record.cpu ^= cpu.cpu;
        }
    }
}

void fromResiduals(Sample& sample) {
    for (CpuSample& cpu : sample.cpus) {
        if (!cpu.interruptions) {
            continue;
        }
        std::vector<Interruption>& records = cpu.interruptions->records;
        std::uint64_t laterNs = sample.monotonicNs;
        for (Interruption& record : records) {
            record.cpu ^= cpu.cpu;
            laterNs = record.startNs = laterNs - record.startNs;
            for (Segment& segment : record.timeline) {
                segment.lengthNs ^= record.lengthNs;
                segment.ownNs ^= segment.lengthNs;
                segment.startNs += record.startNs;
            }
        }
        std::ranges::sort(records, std::greater{}, [](const Interruption& each) {
            return std::pair(each.lengthNs, ~each.startNs);
        });
        addRecordsToHistograms(*cpu.interruptions, plus);
    }
}

Histogram withSteps(Histogram histogram) {
    std::size_t next = 0;
    for (Histogram::Bucket& bucket : histogram.buckets) {
        const std::size_t index = Histogram::indexOf(bucket.fromNs);
        bucket.fromNs = index - std::exchange(next, index + 1);
        histogram.count -= bucket.count;
    }
    histogram.p50Ns = histogram.p99Ns = histogram.p999Ns = 0;
    return histogram;
}

bool undoSteps(Histogram& histogram) {
    std::size_t next = 0;
    for (Histogram::Bucket& bucket : histogram.buckets) {
        if (bucket.fromNs >= Histogram::bucketCount - next) {
            return false;
        }
        next += bucket.fromNs;
        bucket.fromNs = Histogram::startOf(next++);
        histogram.count += bucket.count;
    }
    histogram.summarize();
    return true;
}

} // namespace coreshield::recording
