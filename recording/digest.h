#pragma once

#include "recording/recording.h"

namespace coreshield::recording {

struct Marker {
    enum class Kind { Protected, Released, Named };

    static void fields(auto& self, auto&& visit) {
        visit("monotonic_ns", self.monotonicNs);
        visit("text", self.text);
    }

    /// Those that a change of status makes for `cpus`.
    static std::vector<Marker> between(const CpuSet& protectedBefore, const CpuSet& protectedAfter,
                                       const CpuSet& cpus, std::uint64_t momentNs);

    Kind kind = Kind::Named;
    std::uint64_t monotonicNs = 0;
    std::string text;
};

/// From one marker to the next.
struct Section {
    /// `markers` are in order. What comes before the first is called "Start".
    static std::vector<Section> between(const std::vector<Marker>& markers,
                                        const Recording& recording);

    std::string name;
    TimeRange range;
};

/// Follows the changes of a recording.
struct ChangeHistory {
    /// Returns the intruders that are new, or have tried again.
    std::vector<Intruder> take(const Change& change, const CpuSet& cpus);

    CpuSet protectedCpus;
    std::vector<Marker> markers;
    IntruderReport intruders;
    std::vector<Note> missingHooks;
};

/// What a reader must know before trusting any figure of `range`.
std::vector<std::string> caveatsOf(const Recording& recording, TimeRange range,
                                   const ChangeHistory& changeHistory, std::uint64_t lostEvents);

/// Adds up summaries, and gives one sum whenever `lengthNs` has passed.
class Downsampler {
public:
    Downsampler(std::uint64_t lengthNs, std::function<void(const Sample&)> deliver)
        : lengthNs_(lengthNs), deliver_(std::move(deliver)) {}

    void add(const Sample& sample);
    void finish();

private:
    std::uint64_t lengthNs_;
    std::function<void(const Sample&)> deliver_;
    Sample sum_;
    std::uint64_t startNs_ = 0;
};

/// A stretch of a recording, boiled down for a report.
struct Digest {
    /// All CPUs as one.
    struct Column {
        TimeRange range;
        std::optional<double> ownership;
        std::optional<double> worstNs;
        std::optional<double> hardIrqs; // Each a second.
        std::optional<double> softIrqs;
        std::optional<double> switches;
    };

    /// `source` is "FILE", "FILE@MARK", or "FILE@FROM-TO" in seconds from the start, either of
    /// which may be left out.
    explicit Digest(const std::string& source);
    /// A section without a name is named by its seconds. Throws once `isCancelled`.
    Digest(Recording source, Section section, const std::function<bool()>& isCancelled);

    /// The file's name, and the stretch if it is not the whole.
    std::string name() const;
    double secondsAt(std::uint64_t momentNs) const;
    /// What the reader must know before trusting the figures.
    std::vector<std::string> caveats() const;

    Recording recording;
    TimeRange range;
    Sample total;
    CpuSample merged;
    std::vector<Column> columns;
    ChangeHistory changeHistory;

private:
    void read(const std::function<bool()>& isCancelled);

    std::string sectionName_;
};

} // namespace coreshield::recording
