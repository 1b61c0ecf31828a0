// The controls of a MainWindow, for tests that work it as a user would.
#pragma once

#include "gui/widgets/banner.h"
#include "gui/widgets/rate_chart.h"

#include <QLabel>
#include <QPushButton>
#include <QTest>
#include <QTreeView>

namespace coreshield {

struct TablePart {
    QModelIndex find(const QString& name) const {
        const QAbstractItemModel& model = *view->model();
        return model.match(model.index(0, 0), Qt::DisplayRole, name, 1, Qt::MatchExactly).value(0);
    }

    void click(const QModelIndex& index, Qt::KeyboardModifiers modifiers = {}) const {
        QTest::mouseClick(view->viewport(), Qt::LeftButton, modifiers,
                          view->visualRect(index).center());
    }

    QTreeView* view;
};

struct WindowParts {
    /// Shows the window.
    explicit WindowParts(QWidget& window)
        : button(window.findChild<QPushButton*>("protect")),
          workload(window.findChild<QPushButton*>("workload")),
          state(window.findChild<QLabel*>("state")),
          ownership(window.findChild<QLabel*>("ownership")),
          notice(window.findChild<Banner*>("notice")),
          failure(window.findChild<Banner*>("failure")),
          cores{window.findChild<QTreeView*>("cores")},
          tasks{window.findChild<QWidget*>("tasks")->findChild<QTreeView*>()},
          intruders{window.findChild<QWidget*>("intruders")->findChild<QTreeView*>()},
          charts(window.findChildren<RateChart*>()) {
        window.show();
        QVERIFY(QTest::qWaitForWindowExposed(&window, 60'000));
        QCOMPARE(charts.size(), 3);
    }

    qsizetype fewestChartPoints() const {
        return std::min(
            {charts[0]->pointCount(), charts[1]->pointCount(), charts[2]->pointCount()});
    }

    /// 0 if none is shown.
    double ownershipPercent() const { return ownership->text().chopped(1).toDouble(); }

    QPushButton* button;
    QPushButton* workload;
    QLabel* state;
    QLabel* ownership;
    Banner* notice;
    Banner* failure;
    TablePart cores;
    TablePart tasks;
    TablePart intruders;
    QList<RateChart*> charts;
};

} // namespace coreshield
