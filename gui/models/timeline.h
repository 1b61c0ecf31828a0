#pragma once

#include "gui/models/span.h"
#include "model/sample.h"

#include <QCoreApplication>
#include <QHash>
#include <QPointF>
#include <deque>
#include <map>
#include <numeric>

namespace coreshield {

/// Steal is in percent of the time, and the others are rates.
enum class Lane { HardIrqs, SoftIrqs, Switches, Steal, Hypervisor, Exits };

inline constexpr std::size_t laneCount = 6;

/// Something that happened at one moment.
struct Mark {
    enum class Kind { Protected, Released, Named, Intruder };

    Kind kind = Kind::Intruder;
    double at = 0;
    QString text;
};

/// Events per second on the selected CPUs, by cause, for every sample.
class Timeline {
    Q_DECLARE_TR_FUNCTIONS(Timeline)

public:
    struct Trace {
        QString name; // Empty for the total.
        QList<QPointF> points;
        bool isWorkload = false;
    };

    /// Lost time, as shares of the time in which the workload was ready.
    struct Lost {
        static constexpr std::array kinds{CauseKind::Task, CauseKind::HardIrq, CauseKind::SoftIrq,
                                          CauseKind::Other};

        double total() const { return std::reduce(shares.begin(), shares.end()); }

        Span span;
        std::array<double, kinds.size()> shares{};
        std::optional<std::uint64_t> misses;
    };

    explicit Timeline(Retention retention = Retention::LastHour) : retention_(retention) {}

    static QString idleName() { return tr("(idle)"); }

    void add(const Sample& sample);
    void add(const Mark& mark);
    /// The time of day at `now`. A suspend or a step of the clock moves only later moments.
    void setClock(double now, std::uint64_t unixMs);
    /// The time of day less the moment, in seconds.
    double clockOffset(double moment) const;
    QString momentText(double moment) const;
    /// "6 s from 07:10:25.6"
    QString rangeText(Span span) const;

    /// Empty before the first sample.
    Span span() const;
    /// The total, then up to `causes` of the largest; nothing if the lane has no figures there.
    /// Each of `columns` keeps its lowest and its highest point, so that no spike is lost.
    std::vector<Trace> traces(Lane lane, Span span, int columns, std::size_t causes) const;
    /// Mean rates, by name as in a Trace; nothing if the lane has no figures there.
    QHash<QString, double> means(Lane lane, Span span) const;
    /// The rates of the sample with the highest total, in the same way.
    QHash<QString, double> peak(Lane lane, Span span) const;
    /// Up to one for each of `columns`, where the workload was ready at all. With 0, one for all.
    std::vector<Lost> lost(Span span, int columns) const;
    std::vector<Mark> marks(Span span) const;

private:
    using CauseId = std::uint32_t;
    using Counts = QHash<QString, double>;

    struct Rates {
        float of(CauseId cause) const;

        std::optional<float> total;
        std::vector<std::pair<CauseId, float>> causes;
    };
    struct Point {
        const Rates& in(Lane lane) const { return lanes.at(static_cast<std::size_t>(lane)); }

        Span span;
        std::array<Rates, laneCount> lanes;
        float readySeconds = 0;
        std::array<float, Lost::kinds.size()> lostSeconds{};
        std::optional<std::uint32_t> misses;
    };
    struct Cause {
        QString name;
        double lastSeen = 0;
        bool isWorkload = false;
    };
    using Points = std::ranges::subrange<std::deque<Point>::const_iterator>;

    void markHotplug(const Sample& sample);
    void addLosses(const Sample& sample);
    void addSteal(const Sample& sample);
    Rates ratesOf(const Counts& counts, double now);
    void forgetBefore(double time);
    Points pointsIn(Span span) const;

    Retention retention_;
    std::deque<Point> points_;
    std::deque<Mark> marks_;
    std::map<double, double> clockOffsets_; // From each moment on, in seconds.
    QHash<QString, CauseId> ids_;
    QHash<CauseId, Cause> causes_;
    CauseId lastId_ = 0; // 0 stands for the total.
    double lastSweep_ = 0;
    CpuSet offline_; // In the latest sample.
};

} // namespace coreshield
