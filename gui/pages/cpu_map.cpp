#include "gui/pages/cpu_map.h"

#include "gui/session/session.h"
#include "gui/style/theme.h"
#include "gui/widgets/cpu_tile.h"

#include <QGuiApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>

namespace coreshield {

CpuMap::CpuMap(Session& session) : session_(session) {
    theme::identify(this, "map", tr("Map of the CPUs"));
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setBackgroundRole(QPalette::Base);
    setAlignment(Qt::AlignCenter);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setWidget(new QWidget);
    widget()->installEventFilter(this);
    connect(&session, &Session::topologyChanged, this, &CpuMap::rebuild);
    connect(&session, &Session::polled, this, &CpuMap::refresh);
    connect(&session, &Session::stateChanged, this, &CpuMap::refresh);
    connect(&session, &Session::selectionChanged, this, [this] {
        if (!isAncestorOf(focusWidget()) || !focusWidget()->hasFocus()) {
            makeTabStop(anchor_ = session_.selection().list().front());
        }
    });
    rebuild();
}

void CpuMap::rebuild() {
    const Topology& topology = session_.machineState().topology();
    root_ = MapNode::of(topology);
    for (const auto& [cpu, tile] : std::exchange(tiles_, {})) {
        if (topology.machine.present.contains(cpu)) {
            tiles_[cpu] = tile;
        } else {
            tile->deleteLater();
        }
    }
    for (const Cpu cpu : topology.machine.present.list()) {
        if (CpuTile*& tile = tiles_[cpu]; tile == nullptr) {
            tile = new CpuTile(cpu, widget());
            tile->installEventFilter(this);
            tile->show();
            connect(tile, &CpuTile::clicked, this, [this, cpu] { pick(cpu); });
        }
    }
    makeTabStop(anchor_ = session_.selection().list().front());
    arrange();
    refresh();
}

void CpuMap::arrange() {
    const QSize room = size() - QSize(verticalScrollBar()->sizeHint().width(), 0);
    const int narrowest =
        fontMetrics().horizontalAdvance(QString::number(tiles_.rbegin()->first)) + 8;
    const auto fits = [&](QSize tile) {
        root_.arrange(room.width(), tile, fontMetrics());
        return room.expandedTo(root_.area.size()) == room;
    };
    // The largest tile of a pleasing shape, and then as much wider and taller as there is room for.
    const auto shaped = [&](int width) {
        return QSize(width, std::max(width * 5 / 8, fontMetrics().height() + 4));
    };
    QSize tile = shaped(fontMetrics().averageCharWidth() * 60);
    while (tile.width() > narrowest && !fits(tile)) {
        tile = shaped(std::max(narrowest, tile.width() * 24 / 25));
    }
    for (const QSize step : {QSize(1, 0), QSize(0, 1)}) {
        for (int grown = 0, most = tile.height() * (step.width() > 0 ? 3 : 1);
             grown < most / 2 && fits(tile + step); ++grown) {
            tile += step;
        }
    }
    fits(tile);
    frames_.clear();
    place(root_, {});
    widget()->resize(root_.area.size());
    widget()->update();
}

void CpuMap::place(const MapNode& node, QPoint origin) {
    const QRect area = node.area.translated(origin);
    if (!node.title.isEmpty()) {
        frames_.emplace_back(area, node.title);
    }
    for (const MapNode& inner : node.nodes) {
        place(inner, area.topLeft());
    }
    const int width = area.width() / std::max(static_cast<int>(node.cpus.size()), 1);
    int x = area.left();
    for (const Cpu cpu : node.cpus.list()) {
        tiles_.at(cpu)->setGeometry(std::exchange(x, x + width), area.top(), width, area.height());
    }
}

void CpuMap::paintFrames() {
    QPainter painter(widget());
    painter.setRenderHint(QPainter::Antialiasing);
    for (const auto& [area, title] : frames_) {
        painter.setPen(theme::tint(palette(), palette().color(QPalette::Text), 0.22F));
        painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
        const QRect text =
            area.adjusted(MapNode::padding, MapNode::padding - 2, -MapNode::padding, 0);
        painter.setPen(theme::secondaryText(palette()));
        painter.drawText(text, fontMetrics().elidedText(title, Qt::ElideRight, text.width()));
    }
}

void CpuMap::refresh() {
    if (!isVisible()) {
        return;
    }
    const MachineState& machineState = session_.machineState();
    const auto& advice = machineState.recommendation();
    const bool advises = advice && session_.held().empty(); // Otherwise its reason is not shown.
    const double loudest = machineState.loudest();
    for (const auto& [cpu, tile] : tiles_) {
        tile->setChecked(session_.selection().contains(cpu));
        tile->setFacts({.state = session_.status().stateOf({cpu}),
                        .online = machineState.machine().online.contains(cpu),
                        .recommended = advises && advice->cpus.contains(cpu),
                        .isolated = machineState.machine().isolated.contains(cpu),
                        .noise = machineState.noiseOf(cpu),
                        .loudest = loudest});
    }
}

void CpuMap::pick(Cpu cpu) {
    const Qt::KeyboardModifiers modifiers = QGuiApplication::keyboardModifiers();
    const CpuSet& now = session_.selection();
    CpuSet wanted{cpu};
    if (modifiers.testFlag(Qt::ShiftModifier)) {
        for (Cpu each = std::min(cpu, anchor_); each <= std::max(cpu, anchor_); ++each) {
            wanted.insert(each);
        }
    } else if (anchor_ = cpu; modifiers.testFlag(Qt::ControlModifier)) {
        wanted = now.contains(cpu) ? now - wanted : now | wanted;
    }
    makeTabStop(cpu);
    session_.select(wanted & session_.machine().online);
}

void CpuMap::makeTabStop(Cpu cpu) {
    for (const auto& [each, tile] : tiles_) {
        tile->setFocusPolicy(each == cpu ? Qt::StrongFocus : Qt::ClickFocus);
    }
    if (tiles_.contains(cpu)) {
        ensureWidgetVisible(tiles_.at(cpu));
    }
}

/// To the nearest tile that way. One in line counts as nearer than one aside.
void CpuMap::moveFocus(const CpuTile& from, QPoint direction) {
    CpuTile* nearest = nullptr;
    int least = std::numeric_limits<int>::max();
    for (const auto& [cpu, tile] : tiles_) {
        const QPoint step = tile->pos() - from.pos();
        const int ahead = QPoint::dotProduct(step, direction);
        const int distance =
            ahead + (3 * std::abs(QPoint::dotProduct(step, direction.transposed())));
        if (tile->isEnabled() && ahead > from.height() / 2 && distance < least) {
            nearest = tile;
            least = distance;
        }
    }
    if (nearest != nullptr) {
        window()->setAttribute(Qt::WA_KeyboardFocusChange);
        nearest->setFocus(Qt::OtherFocusReason);
        makeTabStop(nearest->cpu());
    }
}

bool CpuMap::eventFilter(QObject* watched, QEvent* event) {
    static const QHash<int, QPoint> directions{{Qt::Key_Left, {-1, 0}},
                                               {Qt::Key_Right, {1, 0}},
                                               {Qt::Key_Up, {0, -1}},
                                               {Qt::Key_Down, {0, 1}}};
    if (watched == widget() && event->type() == QEvent::Paint) {
        paintFrames();
    }
    const auto* tile = qobject_cast<CpuTile*>(watched);
    if (tile != nullptr && event->type() == QEvent::KeyPress) {
        if (const int key = static_cast<QKeyEvent*>(event)->key(); directions.contains(key)) {
            moveFocus(*tile, directions[key]);
            return true;
        }
    }
    return QScrollArea::eventFilter(watched, event);
}

void CpuMap::resizeEvent(QResizeEvent* event) {
    arrange();
    QScrollArea::resizeEvent(event);
    if (tiles_.contains(anchor_)) {
        ensureWidgetVisible(tiles_.at(anchor_));
    }
}

void CpuMap::showEvent(QShowEvent* event) {
    QScrollArea::showEvent(event);
    refresh();
}

} // namespace coreshield
