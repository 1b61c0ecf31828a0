#include "gui/models/timeline.h"

#include "base/clock.h"
#include "gui/style/format.h"
#include "model/losses.h"

#include <cmath>

namespace coreshield {
namespace {

constexpr std::size_t mostCausesPerPoint = 16;
constexpr double sampleSeconds = std::chrono::duration<double>(samplePeriod).count();

template <class Key, class Value>
void keepLargest(std::vector<std::pair<Key, Value>>& rows, std::size_t most) {
    std::ranges::sort(rows, [](const auto& one, const auto& other) {
        return std::tie(other.second, one.first) < std::tie(one.second, other.first);
    });
    rows.resize(std::min(rows.size(), most));
}

/// Keeps the lowest and the highest of a cause's values in each column, in their order.
class Decimator {
public:
    explicit Decimator(std::uint32_t cause) : cause_(cause) {}

    std::uint32_t cause() const { return cause_; }

    void add(double column, QPointF value) {
        if (column != column_) {
            closeColumn();
            column_ = column;
            low_ = high_ = value;
        }
        low_ = value.y() < low_.y() ? value : low_;
        high_ = value.y() >= high_.y() ? value : high_;
    }

    QList<QPointF> finish() {
        closeColumn();
        return std::move(points_);
    }

private:
    void closeColumn() {
        if (column_) {
            points_ << (low_.x() < high_.x() ? low_ : high_);
        }
        if (low_.x() != high_.x()) {
            points_ << (low_.x() < high_.x() ? high_ : low_);
        }
    }

    std::uint32_t cause_;
    std::optional<double> column_;
    QPointF low_;
    QPointF high_;
    QList<QPointF> points_;
};

/// The two lanes of virtual machines: what this one's hypervisor does, and the exits of its guests.
void countExits(const CpuSample& cpu, auto& hypervisor, auto& exits, const auto& count) {
    const auto countWithTotal = [&](auto& lane, const QString& name, std::uint64_t events) {
        count(lane, QString(), events);
        count(lane, name, events);
    };
    count(hypervisor, QString(), 0);
    for (const InterruptUsage& source : cpu.hardSources) {
        if (source.isHypervisors()) {
            countWithTotal(hypervisor, qt(source.name), source.count);
        }
    }
    for (const InterruptUsage& call : cpu.hypercalls) {
        countWithTotal(hypervisor, qt(call.name), call.count);
    }
    if (cpu.exitsIntervalNs) {
        count(exits, QString(), 0);
    }
    for (const VcpuUsage& vcpu : cpu.vcpus) {
        for (const ExitStats& stats : vcpu.exits) {
            countWithTotal(exits, exitText(stats), stats.count);
        }
    }
}

} // namespace

float Timeline::Rates::of(CauseId cause) const {
    if (cause == 0) {
        return total.value_or(0);
    }
    const auto found = std::ranges::find(causes, cause, &std::pair<CauseId, float>::first);
    return found == causes.end() ? 0 : found->second;
}

void Timeline::add(const Sample& sample) {
    const double end = secondsOf(sample.monotonicNs);
    double length = 0;
    Counts hard;
    Counts soft;
    Counts switches;
    Counts hypervisor;
    Counts exits;
    for (const CpuSample& cpu : sample.cpus) {
        // In a sample cut short, by a change of subscription, one event would be a spike.
        const double seconds = std::max(secondsOf(cpu.intervalNs), sampleSeconds / 2);
        const auto count = [&](Counts& lane, const QString& name, std::uint64_t events) {
            lane[name] += static_cast<double>(events) / seconds;
        };
        length = std::max(length, secondsOf(cpu.intervalNs));
        count(hard, {}, cpu.hardIrqs);
        count(soft, {}, cpu.softIrqs);
        countExits(cpu, hypervisor, exits, count);
        for (const InterruptUsage& source : cpu.hardSources) {
            count(hard, interruptText(source), source.count);
        }
        for (const InterruptUsage& source : cpu.softSources) {
            count(soft, interruptText(source), source.count);
        }
        std::uint64_t fromIdle = cpu.contextSwitches.value_or(0);
        for (const TaskUsage& task : cpu.tasks) {
            count(switches, taskText(task), task.switches);
            fromIdle -= std::min(fromIdle, task.switches);
        }
        if (cpu.contextSwitches) {
            count(switches, {}, *cpu.contextSwitches);
            count(switches, idleName(), cpu.time ? fromIdle : 0);
        }
    }
    if (length > 0) {
        points_.push_back({{end - length, end},
                           {ratesOf(hard, end), ratesOf(soft, end), ratesOf(switches, end), Rates{},
                            ratesOf(hypervisor, end), ratesOf(exits, end)}});
        addLosses(sample);
        addSteal(sample);
        markHotplug(sample);
        if (retention_ == Retention::LastHour) {
            forgetBefore(end - historyLength);
        }
    }
}

void Timeline::addLosses(const Sample& sample) {
    Point& point = points_.back();
    for (const CpuSample& cpu : sample.cpus) {
        const Losses losses = Losses::of(cpu);
        point.readySeconds += static_cast<float>(secondsOf(losses.readyNs));
        for (const Losses::Loss& loss : losses.causes) {
            const CauseKind kind =
                loss.kind == CauseKind::KernelThread ? CauseKind::Task : loss.kind;
            const auto* place = std::find(Lost::kinds.begin(), Lost::kinds.end() - 1, kind);
            point.lostSeconds.at(static_cast<std::size_t>(place - Lost::kinds.begin())) +=
                static_cast<float>(secondsOf(loss.ns));
        }
        for (const TaskUsage& task : cpu.tasks) {
            if (const auto cause =
                    task.workload ? causes_.find(ids_.value(taskText(task))) : causes_.end();
                cause != causes_.end()) {
                cause->isWorkload = true;
            }
        }
    }
    if (sample.deadlines) {
        point.misses = static_cast<std::uint32_t>(sample.deadlines->missed);
    }
}

std::vector<Timeline::Lost> Timeline::lost(Span span, int columns) const {
    std::vector<Lost> all;
    std::vector<double> readySeconds;
    const auto columnOf = [&](Span slice) {
        return std::floor(slice.to * columns / span.length());
    };
    for (const Point& point : pointsIn(span)) {
        const double middle = (point.span.from + point.span.to) / 2;
        if (middle < span.from || middle > span.to ||
            (point.readySeconds <= 0 && point.misses.value_or(0) == 0)) {
            continue;
        }
        if (all.empty() || columnOf(all.back().span) != columnOf(point.span)) {
            all.push_back({point.span});
            readySeconds.push_back(0);
        }
        Lost& column = all.back();
        column.span.to = point.span.to;
        readySeconds.back() += point.readySeconds;
        std::ranges::transform(column.shares, point.lostSeconds, column.shares.begin(),
                               std::plus{});
        if (point.misses) {
            column.misses = column.misses.value_or(0) + *point.misses;
        }
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
        for (double& share : all[index].shares) {
            share /= std::max(readySeconds[index], 1e-9);
        }
    }
    return all;
}

void Timeline::markHotplug(const Sample& sample) {
    CpuSet offline;
    for (const CpuSample& cpu : sample.cpus) {
        if (cpu.intervalNs == 0 ? offline_.contains(cpu.cpu) : cpu.offlineNs > 0U) {
            offline.insert(cpu.cpu);
        }
    }
    const CpuSet before = std::exchange(offline_, offline);
    for (const auto& [cpus, words] : {std::pair(offline - before, tr("%1 offline")),
                                      std::pair(before - offline, tr("%1 online"))}) {
        if (!cpus.empty()) {
            add({Mark::Kind::Named, points_.back().span.from, words.arg(cpusText(cpus))});
        }
    }
}

/// It comes once a second, and holds for the samples since the last.
void Timeline::addSteal(const Sample& sample) {
    Steal steal;
    double from = points_.back().span.from;
    for (const CpuSample& cpu : sample.cpus) {
        if (cpu.steal) {
            steal += *cpu.steal;
            from = std::min(from, points_.back().span.to - secondsOf(cpu.steal->intervalNs));
        }
    }
    for (auto point = points_.rbegin();
         steal.intervalNs > 0 && point != points_.rend() && point->span.to > from; ++point) {
        std::optional<float>& percent =
            point->lanes.at(static_cast<std::size_t>(Lane::Steal)).total;
        percent = percent.value_or(static_cast<float>(steal.share() * 100));
    }
}

void Timeline::setClock(double now, std::uint64_t unixMs) {
    constexpr double slack = 0.1;
    const double offset = (static_cast<double>(unixMs) / 1e3) - now;
    if (clockOffsets_.empty() || std::abs(offset - clockOffsets_.rbegin()->second) > slack) {
        clockOffsets_[now] = offset;
    }
}

double Timeline::clockOffset(double moment) const {
    if (clockOffsets_.empty()) {
        return 0;
    }
    const auto later = clockOffsets_.upper_bound(moment);
    return (later == clockOffsets_.begin() ? later : std::prev(later))->second;
}

QString Timeline::momentText(double moment) const {
    return clockOffsets_.empty()
               ? noFigure()
               : clockText(
                     static_cast<std::uint64_t>(std::llround((moment + clockOffset(moment)) * 1e3)),
                     true);
}

QString Timeline::rangeText(Span span) const {
    return tr("%1 from %2").arg(lengthText(span.length()), momentText(span.from));
}

Timeline::Rates Timeline::ratesOf(const Counts& counts, double now) {
    Rates rates;
    std::vector<std::pair<QString, double>> named;
    for (const auto& [name, rate] : counts.asKeyValueRange()) {
        if (name.isEmpty()) {
            rates.total = static_cast<float>(rate);
        } else if (rate > 0) {
            named.emplace_back(name, rate);
        }
    }
    keepLargest(named, mostCausesPerPoint);
    rates.causes.reserve(named.size());
    for (const auto& [name, rate] : named) {
        CauseId& id = ids_[name];
        id = id != 0 ? id : ++lastId_;
        causes_[id] = {ids_.find(name).key(), now};
        rates.causes.emplace_back(id, static_cast<float>(rate));
    }
    return rates;
}

void Timeline::forgetBefore(double time) {
    while (points_.front().span.to < time) {
        points_.pop_front();
    }
    while (!marks_.empty() && marks_.front().at < time) {
        marks_.pop_front();
    }
    if (std::abs(time - lastSweep_) > 60) {
        lastSweep_ = time;
        causes_.removeIf([time](const auto& cause) { return cause.value().lastSeen < time; });
        ids_.removeIf([this](const auto& id) { return !causes_.contains(id.value()); });
    }
}

void Timeline::add(const Mark& mark) {
    constexpr qsizetype longestText = 60;
    const auto later = std::ranges::upper_bound(marks_, mark.at, {}, &Mark::at);
    Mark* before = later != marks_.begin() ? &*std::prev(later) : nullptr;
    // Intruders within one sample share a mark, so a storm cannot fill the memory.
    if (before == nullptr || before->kind != Mark::Kind::Intruder || mark.kind != before->kind ||
        mark.at - before->at > sampleSeconds / 2) {
        marks_.insert(later, mark);
    } else if (before->text.size() < longestText && !before->text.contains(mark.text)) {
        before->text += QStringLiteral(", ") + mark.text;
    }
}

Span Timeline::span() const {
    return points_.empty() ? Span{} : Span{points_.front().span.from, points_.back().span.to};
}

Timeline::Points Timeline::pointsIn(Span span) const {
    const auto first = std::ranges::lower_bound(points_, span.from, {},
                                                [](const Point& point) { return point.span.to; });
    return {first, std::find_if(first, points_.end(),
                                [&](const Point& point) { return point.span.from >= span.to; })};
}

std::vector<Timeline::Trace> Timeline::traces(Lane lane, Span span, int columns,
                                              std::size_t causes) const {
    const Points points = pointsIn(span);
    std::unordered_map<CauseId, double> events;
    for (const Point& point : points) {
        for (const auto& [cause, rate] : point.in(lane).causes) {
            events[cause] += rate * point.span.length();
        }
    }
    std::vector<std::pair<CauseId, double>> largest(events.begin(), events.end());
    keepLargest(largest, causes);

    std::vector<Decimator> lines{Decimator(0)};
    for (const auto& each : largest) {
        lines.emplace_back(each.first);
    }
    const double columnWidth = span.length() / std::max(columns, 1);
    for (const Point& point : points) {
        if (const Rates& rates = point.in(lane); rates.total) {
            const double time = point.span.to - (point.span.length() / 2);
            // Columns are counted from the clock's zero, so that they do not shimmer as the chart
            // moves.
            const double column = std::floor(time / columnWidth);
            for (Decimator& line : lines) {
                line.add(column, {time, rates.of(line.cause())});
            }
        }
    }
    std::vector<Trace> all;
    for (Decimator& line : lines) {
        if (QList<QPointF> thinned = line.finish(); !thinned.isEmpty()) {
            const Cause cause = causes_.value(line.cause());
            all.push_back({cause.name, std::move(thinned), cause.isWorkload});
        }
    }
    return all;
}

QHash<QString, double> Timeline::means(Lane lane, Span span) const {
    std::unordered_map<CauseId, double> events;
    double seconds = 0;
    for (const Point& point : pointsIn(span)) {
        if (const Rates& rates = point.in(lane); rates.total && point.span.to > span.from) {
            seconds += point.span.length();
            events[0] += rates.of(0) * point.span.length();
            for (const auto& [cause, rate] : rates.causes) {
                events[cause] += rate * point.span.length();
            }
        }
    }
    QHash<QString, double> rates;
    for (const auto& [cause, count] : events) {
        rates[causes_.value(cause).name] = count / seconds;
    }
    return rates;
}

QHash<QString, double> Timeline::peak(Lane lane, Span span) const {
    const Points points = pointsIn(span);
    const auto highest = std::ranges::max_element(
        points, {}, [lane](const Point& point) { return point.in(lane).of(0); });
    if (highest == points.end() || !highest->in(lane).total) {
        return {};
    }
    QHash<QString, double> rates{{{}, highest->in(lane).of(0)}};
    for (const auto& [cause, rate] : highest->in(lane).causes) {
        rates[causes_.value(cause).name] = rate;
    }
    return rates;
}

std::vector<Mark> Timeline::marks(Span span) const {
    return {std::ranges::lower_bound(marks_, span.from, {}, &Mark::at),
            std::ranges::upper_bound(marks_, span.to, {}, &Mark::at)};
}

} // namespace coreshield
