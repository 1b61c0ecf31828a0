#include "helper/ebpf/shield.h"

#include "base/clock.h"
#include "base/rows.h"
#include "base/text.h"
#include "bpf/shield_abi.h"
#include "helper/ebpf/record_text.h"
#include "helper/ebpf/ring.h"
#include "system/machine.h"

#include <atomic>
#include <cstring>
#include <numeric>
#include <shield.skel.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// Ends one collect(), which a program that never stops asking could otherwise prolong for ever.
constexpr std::size_t maxAttemptsPerBatch = 8192;

Attempt decode(const cs_attempt& event, std::span<const std::uint64_t> masks) {
    return {.intruder = {.pid = event.caller.pid,
                         .name = textOf(event.caller.name),
                         .uid = event.uid,
                         .executable = pathOf(event.origin),
                         .unit = textOf(event.origin.unit),
                         .targetPid = event.target.pid,
                         .targetTid = event.target.tid,
                         .targetName = textOf(event.target.name),
                         .onCpu = event.series.on_cpu,
                         .asked = CpuSet::fromWords(masks.first(masks.size() / 2)),
                         .granted = CpuSet::fromWords(masks.last(masks.size() / 2))},
            .succeeded = event.series.result == 0,
            .redirected = event.series.redirected != 0,
            .targetWorkloadId = event.series.target_workload_id};
}

struct SeriesOrder {
    bool operator()(const cs_series& left, const cs_series& right) const {
        static_assert(std::has_unique_object_representations_v<cs_series>);
        return std::memcmp(&left, &right, sizeof(left)) < 0;
    }
};

enum class Guard { Lsm, Return, None };

bool isBpfLsmActive() {
    const std::string active = readValue("/sys/kernel/security/lsm");
    return contains(split(active, ","), "bpf");
}

} // namespace

struct Shield::Objects {
    struct Series {
        Attempt first;
        std::uint64_t repeats = 0;
    };

    static int onRecord(void* context, void* record, std::size_t size) noexcept {
        auto& self = *static_cast<Objects*>(context);
        const auto* event = static_cast<const cs_attempt*>(record);
        std::vector<std::uint64_t> masks((size - sizeof(*event)) / sizeof(std::uint64_t));
        std::memcpy(masks.data(), event + 1, size - sizeof(*event));
        Attempt& attempt = self.attempts.emplace_back(decode(*event, masks));
        attempt.intruder.noteAttemptAt(event->monotonic_ns);
        // A mask of all ones names CPUs that do not exist.
        attempt.intruder.asked = attempt.intruder.asked & self.possible;
        self.series[event->series].first = attempt;
        return self.attempts.size() < maxAttemptsPerBatch ? 0 : -EAGAIN;
    }

    void load(Guard guard);
    void collectRepeats();

    CpuSet possible = Machine::read().possible;
    Owned<shield_bpf, shield_bpf__destroy> skeleton;
    Owned<ring_buffer, ring_buffer__free> ring;
    std::vector<Link> links;
    std::optional<std::string> whyNoGuard;
    std::unique_ptr<Ring<cs_move>> moves;
    std::map<std::uint64_t, std::array<__u64, CS_MASK_WORDS>> grants;
    std::map<std::uint64_t, Uid> expected;
    std::vector<Attempt> attempts;
    std::map<cs_series, Series, SeriesOrder> series;
    std::uint64_t requestsForAllCpus = 0;
    std::uint64_t lostEvents = 0;
    std::uint64_t lostMoves = 0;
    std::uint64_t skippedRuns = 0;
};

void Shield::Objects::load(Guard guard) {
    links.clear();
    skeleton.reset(checked(shield_bpf__open()));
    setIdentity(*skeleton->rodata);
    skeleton->rodata->mask_words = static_cast<std::uint32_t>(possible.words().size());
    skeleton->rodata->helper_pid = static_cast<std::uint32_t>(getpid());
    const auto& programs = skeleton->progs;
    bpf_program__set_autoload(programs.guard_as_lsm, guard == Guard::Lsm);
    bpf_program__set_autoload(programs.guard_by_return, guard == Guard::Return);
    bpf_program__set_autoload(programs.on_bypass, guard != Guard::None);
    check(shield_bpf__load(skeleton.get()));
    // The exit comes first, so that no call is noted and never cleared.
    for (const auto* program :
         {programs.on_result, programs.on_target, programs.guard_as_lsm, programs.guard_by_return,
          programs.on_bypass, programs.on_left, programs.on_leaving, programs.on_request}) {
        if (bpf_program__autoload(program)) {
            links.push_back(attach(program));
        }
    }
}

/// A series ends when it has not grown since the last look. Its next call then starts a new one.
void Shield::Objects::collectRepeats() {
    const bpf_map* map = skeleton->maps.repeats;
    const auto hasEnded = [&](const cs_series& key, Series& known) {
        std::uint64_t total = 0;
        if (bpf_map__lookup_elem(map, &key, sizeof(key), &total, sizeof(total), 0) != 0) {
            return true;
        }
        if (total <= known.repeats) {
            bpf_map__delete_elem(map, &key, sizeof(key), 0);
            return true;
        }
        Intruder& more = attempts.emplace_back(known.first).intruder;
        more.count = total - std::exchange(known.repeats, total);
        more.noteAttemptAt(monotonicNs());
        return false;
    };
    for (auto each = series.begin(); each != series.end();) {
        each = hasEnded(each->first, each->second) ? series.erase(each) : std::next(each);
    }
}

Shield::Shield() : objects_(std::make_unique<Objects>()) {
    prepareLibbpf();
    try {
        if (isFtraceOff()) {
            throw Error(ErrorKind::Unsupported, "kernel.ftrace_enabled is 0");
        }
        const auto load = [this](Guard guard) { return attempt([&] { objects_->load(guard); }); };
        if (!isBpfLsmActive() || !load(Guard::Lsm).ok()) {
            if (const auto loaded = load(Guard::Return); !loaded.ok()) {
                objects_->whyNoGuard = loaded.message();
                objects_->load(Guard::None);
            }
        }
    } catch (const Error& error) {
        throw Error(error.kind(), "it needs fentry hooks, and {}", error.what());
    }
    objects_->ring.reset(checked(ring_buffer__new(bpf_map__fd(objects_->skeleton->maps.attempts),
                                                  Objects::onRecord, objects_.get(), nullptr)));
    objects_->moves = std::make_unique<Ring<cs_move>>(eventsFd(), maxAttemptsPerBatch);
}

Shield::~Shield() = default;

const std::optional<std::string>& Shield::whyNoGuard() const {
    return objects_->whyNoGuard;
}

int Shield::eventsFd() const {
    return bpf_map__fd(objects_->skeleton->maps.moves);
}

int Shield::grantsMap() const {
    return bpf_map__fd(objects_->skeleton->maps.grants);
}

int Shield::redirectionsMap() const {
    return bpf_map__fd(objects_->skeleton->maps.redirections);
}

void Shield::configure(const Config& config) {
    decltype(objects_->grants) grants;
    for (const auto& [id, cpus] : config.grants) {
        storeMask(grants[id], cpus);
    }
    decltype(objects_->expected) expected;
    for (const auto& [name, user] : config.expected) {
        expected[std::accumulate(name.begin(), name.end(), __u64{}, cs_hash_step)] = user;
    }
    storeEntries(objects_->skeleton->maps.grants, objects_->grants, grants);
    storeEntries(objects_->skeleton->maps.expected, objects_->expected, expected);
    auto& shared = *objects_->skeleton->bss;
    storeMask(shared.kept_cpus, config.kept);
    storeMask(shared.online_cpus, config.online);
    storeMask(shared.protected_cpus, config.protectedCpus);
}

AffinityEvents Shield::collectEvents() {
    const std::uint64_t lost = objects_->skeleton->bss->lost_moves;
    AffinityEvents events{
        .areIncomplete = std::exchange(objects_->lostMoves, lost) != lost,
        .hasSeenRequest =
            std::atomic_ref(objects_->skeleton->bss->has_seen_request).exchange(0) != 0};
    for (const cs_move& move : objects_->moves->take()) {
        if (move.kind == CS_MOVE_LEFT) {
            events.left[move.tid] = move.workload_id;
        } else if (move.tid != 0) {
            (move.kind == CS_MOVE_ASKED ? events.asked : events.given).insert(move.tid);
        }
    }
    return events;
}

bool Shield::hasSkippedRuns() {
    const std::uint64_t skipped = skippedRunsOf(*objects_->skeleton->obj);
    return std::exchange(objects_->skippedRuns, skipped) != skipped;
}

Shield::Batch Shield::collect() {
    ring_buffer__consume(objects_->ring.get());
    objects_->collectRepeats();
    const auto growth = [](std::uint64_t& reported, std::uint64_t total) {
        return total - std::exchange(reported, total);
    };
    const auto& shared = *objects_->skeleton->bss;
    return {.attempts = std::exchange(objects_->attempts, {}),
            .requestsForAllCpus =
                growth(objects_->requestsForAllCpus, shared.requests_for_all_cpus),
            .lostEvents = growth(objects_->lostEvents, shared.lost_events)};
}

} // namespace coreshield
