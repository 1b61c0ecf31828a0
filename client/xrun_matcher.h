#pragma once

#include "model/deadlines.h"

namespace coreshield {

/// Xruns that PipeWire counted for one node at once.
struct Xrun {
    std::uint64_t fromNs = 0; // The cycles of the graph in which the node can have been late.
    std::uint64_t toNs = 0;
    std::uint64_t count = 0;
    std::string node;
    Pid pid = 0; // Of the node's client.
};

struct GraphNews {
    std::uint64_t cycles = 0;
    std::optional<std::uint64_t> quantumNs; // Empty if the graph did not run.
    std::vector<Xrun> xruns;
};

/// Explains each of PipeWire's xruns by the long cycle of an audio thread that it fell into.
class XrunMatcher {
public:
    /// The deadline to give the helper. Nodes run one after another, so one can cause an xrun with
    /// a part of the quantum.
    std::uint64_t threadDeadlineNs() const { return quantumNs_ / 3; }

    /// Takes the helper's misses, and gives those that were xruns. Either side can be seconds ahead
    /// of the other, so they come that much later.
    Deadlines match(const Deadlines& threads, GraphNews graph, std::uint64_t nowNs, bool isLast);

private:
    Miss* cycleBehind(const Xrun& xrun);

    std::uint64_t quantumNs_ = 21'333'333; // PipeWire's default, until the graph has run.
    std::vector<Miss> cycles_;
    std::vector<Xrun> xruns_;
};

} // namespace coreshield
