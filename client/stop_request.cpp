#include "client/stop_request.h"

#include "base/files.h"

#include <atomic>

namespace coreshield {
namespace {

std::atomic_bool isStopWanted = false;

const EventFd& stopEvent() {
    static const EventFd event;
    return event;
}

} // namespace

StopRequest::StopRequest() {
    isStopWanted = false;
    stopEvent().clear(); // It is made here, and not in the handler.
    struct sigaction note{};
    note.sa_handler = [](int) {
        isStopWanted = true;
        stopEvent().notify();
    };
    for (std::size_t index = 0; index < signals.size(); ++index) {
        sigaction(signals.at(index), nullptr, &before_.at(index));
        if (signals.at(index) != SIGHUP || before_.at(index).sa_handler != SIG_IGN) {
            sigaction(signals.at(index), &note, nullptr);
        }
    }
}

StopRequest::~StopRequest() {
    for (std::size_t index = 0; index < signals.size(); ++index) {
        sigaction(signals.at(index), &before_.at(index), nullptr);
    }
}

StopRequest::operator bool() const {
    return isStopWanted;
}

int StopRequest::fd() const {
    return stopEvent().fd();
}

} // namespace coreshield
