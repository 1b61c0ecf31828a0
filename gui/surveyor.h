#pragma once

#include "common/kernel/topology.h"
#include "common/noise.h"
#include "common/subject.h"

#include <QObject>
#include <atomic>
#include <thread>

namespace coreshield {

/// A running program, as /proc shows it.
struct Program {
    Pid pid = 0;
    TaskStat stat;
    Uid uid = 0;
    std::string user;
    CpuSet cpus;
    std::optional<double> load;    // In CPUs, since the list before.
    std::optional<Subject> tenant; // The app, service, container or VM that it is part of.
};

/// Reads the whole machine from /proc and /sys once a second, on a thread of its own.
class Surveyor : public QObject {
    Q_OBJECT

public:
    /// `root` is where /sys is found, and `known` what is online there now.
    Surveyor(Path root, CpuSet known);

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
    Doorbell doorbell_;
    std::jthread thread_;
};

} // namespace coreshield
