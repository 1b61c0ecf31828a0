#include "gui/widgets/map_layout.h"

namespace coreshield {
namespace {

/// In the order of their first cores.
std::vector<std::vector<const Core*>> groupedBy(const std::vector<const Core*>& cores,
                                                const auto& key) {
    std::vector<std::vector<const Core*>> groups;
    for (const Core* core : cores) {
        const auto found = std::ranges::find_if(
            groups, [&](const auto& group) { return key(*group[0]) == key(*core); });
        (found != groups.end() ? *found : groups.emplace_back()).push_back(core);
    }
    return groups;
}

/// A frame around nothing but another frame would only take room.
MapNode framed(const QString& title, std::vector<MapNode> nodes) {
    if (nodes.size() == 1 && nodes[0].cpus.empty()) {
        QStringList titles{title, nodes[0].title};
        titles.removeAll({});
        return {.title = titles.join(u" · "), .nodes = std::move(nodes[0].nodes)};
    }
    return {.title = title, .nodes = std::move(nodes)};
}

} // namespace

QString MapNode::cacheText(const Cache& cache) {
    if (cache.level == 0) {
        return {};
    }
    const QString size =
        cache.kib % 1024 == 0 ? tr("%1 MiB").arg(cache.kib / 1024) : tr("%1 KiB").arg(cache.kib);
    return cache.kib == 0 ? tr("shared L%1").arg(cache.level)
                          : tr("%1 shared L%2").arg(size).arg(cache.level);
}

std::vector<MapNode> MapNode::byKind(const Cores& cores) {
    std::vector<MapNode> groups;
    for (const Cores& group :
         groupedBy(cores, [](const Core& core) { return std::tie(core.kind, core.inner); })) {
        QStringList titles{
            QStringList{{}, tr("P-cores"), tr("E-cores")}.at(static_cast<int>(group[0]->kind)),
            cacheText(group[0]->inner)};
        titles.removeAll({});
        MapNode& node = groups.emplace_back();
        node.title = titles.join(u" · ");
        for (const Core* core : group) {
            node.nodes.emplace_back().cpus = core->cpus;
        }
    }
    return groups;
}

std::vector<MapNode> MapNode::byCache(const Cores& cores) {
    std::vector<MapNode> groups;
    for (const Cores& group :
         groupedBy(cores, [](const Core& core) { return std::tie(core.outer); })) {
        groups.push_back(framed(cacheText(group[0]->outer), byKind(group)));
    }
    return groups;
}

MapNode MapNode::of(const Topology& topology) {
    Cores cores;
    for (const Core& core : topology.cores) {
        cores.push_back(&core);
    }
    MapNode root;
    for (const Cores& socket : groupedBy(cores, [](const Core& core) { return core.socket; })) {
        root.nodes.push_back(framed(tr("Socket %1").arg(socket[0]->socket), byCache(socket)));
    }
    MapNode offline{.title = tr("Offline"), .isOffline = true};
    for (const Cpu cpu : (topology.machine.present - topology.machine.online).list()) {
        offline.nodes.emplace_back().cpus = {cpu};
    }
    if (!offline.nodes.empty()) {
        root.nodes.push_back(std::move(offline));
    }
    return root;
}

void MapNode::arrange(int width, QSize tile, const QFontMetrics& metrics) {
    if (!cpus.empty()) { // Siblings touch.
        area.setSize({tile.width() * static_cast<int>(cpus.size()), tile.height()});
        return;
    }
    if (isOffline) {
        tile = tile.boundedTo({metrics.averageCharWidth() * 7, metrics.height() + 12});
    }
    const int margin = title.isEmpty() ? 0 : padding;
    const int gap = std::clamp(tile.width() / 8, 4, 12);
    QPoint next(margin, title.isEmpty() ? 0 : metrics.height() + padding + 2);
    QSize extent(std::min(metrics.horizontalAdvance(title) + margin + 2, width - margin), next.y());
    for (MapNode& node : nodes) {
        node.arrange(width - (2 * margin), tile, metrics);
        if (next.x() > margin && next.x() + node.area.width() > width - margin) {
            next = {margin, extent.height() + gap};
        }
        node.area.moveTopLeft(next);
        extent = extent.expandedTo({node.area.right() + 1, node.area.bottom() + 1});
        next.rx() += node.area.width() + gap;
    }
    area.setSize(extent + QSize(margin, margin));
}

} // namespace coreshield
