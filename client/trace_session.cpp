#include "client/trace_session.h"

#include "base/clock.h"

#include <fmt/format.h>
#include <poll.h>

namespace coreshield {

void TraceSession::State::add(const Sample& sample) {
    constexpr std::size_t maxTasksPerCpu = 128;
    total.add(sample, maxTasksPerCpu);
    recording.add(sample);
    for (const CpuSample& cpu : sample.cpus) {
        if (const auto why = cpu.interruptions
                                 ? cpu.interruptions->flaw(sample.deadlines.has_value())
                                 : fmt::format("CPU {} was not traced all the time.", cpu.cpu)) {
            noteFlaw(*why);
        }
        if (cpu.offlineNs > 0U) {
            noteFlaw(fmt::format("CPU {} went offline.", cpu.cpu));
        }
    }
    if (sample.lostEvents > 0) {
        noteFlaw("The kernel dropped some events.");
    }
    if (const auto why = sample.waits ? sample.waits->flaw() : std::nullopt) {
        noteFlaw(*why);
    }
    if (listener) {
        listener(sample);
    }
}

void TraceSession::State::endEarly(const std::string& why) {
    if (std::exchange(isLive, false)) {
        noteFlaw(why);
    }
}

TraceSession::TraceSession(Client& client) : client_(client) {
    client.listen(
        {.sample = [state = state_](const Sample& sample) { state->add(sample); },
         .status = [state = state_](const Status& status) { state->recording.add(status); },
         .intruders = [state = state_](const IntruderReport& news) { state->recording.add(news); },
         .helperLeft = [state = state_] { state->endEarly("The helper stopped meanwhile."); }});
}

std::vector<Note> TraceSession::start(const CpuSet& cpus, Pid workload, const TraceOptions& options,
                                      const std::function<void()>& checkpoint) {
    const auto wait = [&] {
        client_.pump(samplePeriod);
        checkpoint();
    };
    status_ =
        client_.awaitWith<Status>(wait, &Client::trace, cpus, workload, options, Prompt::IfNeeded);
    state_->isLive = true;
    requireFeature(status_, feature::monitor);
    if (options.cycles && options.cycles->deadlineNs != 0) {
        requireFeature(status_, feature::deadlines);
    }
    std::vector<Note> warnings;
    for (const Note& note : status_.unavailable) {
        if (note.id == feature::trace || (note.id == feature::deadlines && options.cycles)) {
            warnings.push_back(note);
        } else if (note.id == feature::interruptSource) {
            noteFlaw(note.text());
        }
    }
    return warnings;
}

void TraceSession::pump(int wakeFd) {
    if (!state_->isLive) {
        pollfd wake{.fd = wakeFd, .events = POLLIN};
        poll(&wake, 1, static_cast<int>(samplePeriod.count()));
    } else if (const auto failure =
                   failureOf(attempt([&] { client_.pump(samplePeriod, wakeFd); }))) {
        state_->endEarly(failure->what());
    }
}

void TraceSession::finish() {
    if (state_->isLive) {
        if (const auto failure = failureOf(attempt([&] { client_.await(&Client::unsubscribe); }))) {
            state_->endEarly(failure->what());
        }
    }
    state_->isLive = false;
    state_->listener = {};
}

} // namespace coreshield
