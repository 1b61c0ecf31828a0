#pragma once

#include "gui/widgets/map_layout.h"

#include <QScrollArea>

namespace coreshield {

class CpuTile;
class Session;

/// The machine, with the largest tiles that fit. It is one stop for Tab: arrows move, Space
/// selects, and Ctrl or Shift adds to the selection, as they do for a click.
class CpuMap : public QScrollArea {
    Q_OBJECT

public:
    explicit CpuMap(Session& session);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void rebuild();
    void arrange();
    void place(const MapNode& node, QPoint origin);
    void paintFrames();
    void refresh();
    void pick(Cpu cpu);
    void moveFocus(const CpuTile& from, QPoint direction);
    void makeTabStop(Cpu cpu);

    Session& session_;
    MapNode root_;
    std::vector<std::pair<QRect, QString>> frames_;
    std::map<Cpu, CpuTile*> tiles_;
    Cpu anchor_ = 0;
};

} // namespace coreshield
