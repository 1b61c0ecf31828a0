#pragma once

#include "gui/models/program_model.h"
#include "system/noise.h"
#include "system/topology.h"

#include <QObject>
#include <atomic>
#include <thread>

namespace coreshield {

/// Reads the whole machine from /proc and /sys once a second, on a thread of its own.
class MachinePoller : public QObject {
    Q_OBJECT

public:
    /// `root` is where /sys is found, and `known` what is online there now.
    MachinePoller(Path root, CpuSet known);

    /// Listing programs walks /proc, so it is done only while someone looks.
    void wantPrograms(bool wanted);

Q_SIGNALS:
    void topologyChanged(const coreshield::Topology& topology);
    void measured(const coreshield::NoiseByCpu& noise);
    void listed(const std::vector<coreshield::Program>& programs);

private:
    void serve(const std::stop_token& stop);
    void measure();
    void list();
    void deliver(const std::function<void()>& emission);

    Path root_;
    CpuSet online_;
    std::optional<NoiseMeter> meter_;
    std::map<Pid, TaskStat> lastStats_;
    std::uint64_t lastListNs_ = 0;
    std::atomic<bool> wantsPrograms_ = false;
    EventFd wakeup_;
    std::jthread thread_;
};

} // namespace coreshield
