#pragma once

#include "client/xrun_matcher.h"

#include <memory>
#include <set>

namespace coreshield {

/// This user's PipeWire, through the profiler that pw-top uses too.
class PipeWireGraph {
public:
    /// Throws if it is not running, or has no profiler.
    PipeWireGraph();
    ~PipeWireGraph();

    /// Readable when pump() has work.
    int fd() const;
    /// Throws once PipeWire has gone.
    void pump();

    Pid daemon() const;
    /// The other processes whose nodes have run.
    std::set<Pid> clients() const;
    /// What has happened since the last call.
    GraphNews take();

private:
    struct Connection;
    std::unique_ptr<Connection> connection_;
};

} // namespace coreshield
