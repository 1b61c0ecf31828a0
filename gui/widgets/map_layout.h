// Where each CPU goes on the map.
#pragma once

#include "system/topology.h"

#include <QCoreApplication>
#include <QFontMetrics>
#include <QRect>

namespace coreshield {

/// A socket, a cache or a kind of core with the nodes in it, or else one core with its threads.
struct MapNode {
    Q_DECLARE_TR_FUNCTIONS(MapNode)

public:
    static constexpr int padding = 6;

    static MapNode of(const Topology& topology);

    /// Flows the nodes into `width`, and sets each `area`, within its parent's.
    void arrange(int width, QSize tile, const QFontMetrics& metrics);

    QString title; // With one it gets a frame.
    std::vector<MapNode> nodes;
    CpuSet cpus;
    bool isOffline = false; // With nothing to show, it stays small.
    QRect area;

private:
    using Cores = std::vector<const Core*>;

    static std::vector<MapNode> byCache(const Cores& cores);
    static std::vector<MapNode> byKind(const Cores& cores);
    static QString cacheText(const Cache& cache);
};

} // namespace coreshield
