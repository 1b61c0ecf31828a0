#include "tools/bench/stolen_time.h"

#include <map>

namespace coreshield::bench {
namespace {

Delay delayOf(const Cause& cause, std::uint64_t ns) {
    switch (cause.kind) {
    case CauseKind::Task:
    case CauseKind::KernelThread:
        return {MissCause::Task, ns, cause.label()};
    case CauseKind::Idle:
        return {MissCause::IdleExit, ns};
    case CauseKind::Other:
        return {MissCause::Unexplained, ns};
    default:
        return {MissCause::Irq, ns, cause.label()};
    }
}

} // namespace

void StolenTimeMeter::add(const Interruption& record) {
    std::uint64_t restNs = record.lengthNs;
    for (const Segment& segment : record.timeline) {
        pieces_.push_back(
            {segment.startNs, segment.startNs + segment.lengthNs, segment.ownNs, segment.cause});
        restNs -= std::min(restNs, segment.ownNs);
    }
    pieces_.push_back({record.startNs, record.startNs + record.lengthNs, restNs});
}

void StolenTimeMeter::add(const Sample& sample) {
    for (const CpuSample& cpu : sample.cpus) {
        if (const auto& traced = cpu.interruptions) {
            std::uint64_t restNs = traced->lengths.totalNs;
            for (const Interruption& record : traced->records) {
                add(record);
                restNs -= std::min(restNs, record.lengthNs);
            }
            pieces_.push_back({sample.startNs(), sample.monotonicNs, restNs});
            unlisted_ += traced->unlisted;
        }
    }
    std::erase_if(pieces_,
                  [](const Piece& piece) { return piece.ns == 0 || piece.toNs <= piece.fromNs; });
    latestNs_ = sample.monotonicNs;
}

/// An interruption can be a sample late, if it ended just as one was taken.
bool StolenTimeMeter::covers(std::uint64_t ns) const {
    constexpr std::uint64_t lateNs = 1'000'000;
    return ns + lateNs < latestNs_;
}

Stolen StolenTimeMeter::take(std::uint64_t fromNs, std::uint64_t toNs) {
    std::map<Cause, std::uint64_t> byCause;
    for (const Piece& piece : pieces_) {
        if (piece.fromNs < toNs && piece.toNs > fromNs) {
            const std::uint64_t sharedNs =
                std::min(piece.toNs, toNs) - std::max(piece.fromNs, fromNs);
            const double share =
                static_cast<double>(sharedNs) / static_cast<double>(piece.toNs - piece.fromNs);
            byCause[piece.cause] +=
                static_cast<std::uint64_t>(share * static_cast<double>(piece.ns));
        }
    }
    std::erase_if(pieces_, [&](const Piece& piece) { return piece.toNs <= toNs; });
    Stolen stolen;
    for (const auto& [cause, ns] : byCause) {
        stolen.ns += ns;
        stolen.byProgramsNs += cause.kind == CauseKind::Task ? ns : 0;
        stolen.largest = ns > stolen.largest.ns ? delayOf(cause, ns) : stolen.largest;
    }
    return stolen;
}

void StolenTimeMeter::condense(std::uint64_t fromNs, std::uint64_t toNs) {
    std::map<Cause, std::uint64_t> byCause;
    std::erase_if(pieces_, [&](const Piece& piece) {
        const bool isWithin = piece.fromNs >= fromNs && piece.toNs <= toNs;
        if (isWithin) {
            byCause[piece.cause] += piece.ns;
        }
        return isWithin;
    });
    for (const auto& [cause, ns] : byCause) {
        pieces_.push_back({fromNs, toNs, ns, cause});
    }
}

} // namespace coreshield::bench
