// The whole application, for tests that work it as a user would.
#pragma once

#include "gui/app/main_window.h"
#include "gui/style/appearance.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/plot_view.h"
#include "gui/widgets/settings.h"

#include <QAbstractItemModelTester>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSortFilterProxyModel>
#include <QTest>
#include <QTextBrowser>
#include <QTreeView>

/// Waits as long as the slowest guest may take, or CORE_SHIELD_PATIENCE seconds.
#define EVENTUALLY(condition)                                                                      \
    QVERIFY2(QTest::qWaitFor([&] { return bool(condition); }, patienceMs()), #condition)

namespace coreshield {

inline int patienceMs() {
    const int seconds = qEnvironmentVariableIntValue("CORE_SHIELD_PATIENCE");
    return 1000 * (seconds > 0 ? seconds : 90);
}

/// A change of size climbs one layout for each round of events. A real paint waits for them all.
inline QPixmap pictureOf(QWidget& widget) {
    for (int depth = 0; depth < 12; ++depth) {
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    }
    return widget.grab();
}

struct TablePart {
    QModelIndex find(const QString& name) const {
        const QAbstractItemModel& model = *view->model();
        return model.match(model.index(0, 0), Qt::DisplayRole, name, 1, Qt::MatchExactly).value(0);
    }

    bool has(const QString& name) const { return find(name).isValid(); }
    int rows() const { return view->model()->rowCount(); }
    QString cell(const QString& name, int column) const {
        return find(name).siblingAtColumn(column).data().toString();
    }
    QString selected() const {
        return view->selectionModel()->selectedRows().value(0).data().toString();
    }
    QString placeholder() const { return view->findChild<QLabel*>()->text(); }

    void click(const QString& name) const {
        view->scrollTo(find(name));
        QTest::mouseClick(view->viewport(), Qt::LeftButton, {},
                          view->visualRect(find(name)).center());
    }

    QTreeView* view;
};

/// Works one window.
struct Hands {
    enum class Models { Tested, Untested };

    /// Shows it. Every model in it, and its sorted view, goes under QAbstractItemModelTester.
    void take(QWidget& window, Models models = Models::Tested) {
        top = &window;
        for (auto* sorted : models == Models::Tested ? window.findChildren<QSortFilterProxyModel*>()
                                                     : QList<QSortFilterProxyModel*>()) {
            new QAbstractItemModelTester(sorted, sorted);
            new QAbstractItemModelTester(sorted->sourceModel(), sorted);
        }
        window.show();
        activate();
    }

    /// There is no window manager to do this after a dialog.
    void activate() {
        top->activateWindow();
        EVENTUALLY(QApplication::activeWindow() == top);
    }

    template <class T = QWidget>
    T* find(const QString& name) const {
        // A dialog that has closed lingers until it is deleted. The later one counts.
        const auto all = top->findChildren<T*>(name);
        if (all.isEmpty()) {
            qFatal("The window has nothing called %s", qPrintable(name));
        }
        const auto shown = std::ranges::find_if(all, &QWidget::isVisible);
        return shown != all.end() ? *shown : all.last();
    }

    /// The dialog that is open, if any.
    template <class T = QWidget>
    T* dialog() const {
        return qobject_cast<T*>(QApplication::activeModalWidget());
    }

    TablePart table(const char* name) const { return {find<QTreeView>(name)}; }
    QString label(const char* name) const { return find<QLabel>(name)->text(); }
    QString banner(const char* name) const { return find<Banner>(name)->text(); }
    QString pane(const char* name) const { return find<QTextBrowser>(name)->toPlainText(); }
    bool can(const char* button) const {
        return find(button)->isEnabled() && find(button)->isVisible();
    }
    /// 0 if none is shown.
    double percent(const char* name) const { return label(name).remove(u'%').toDouble(); }
    /// Those of counts.
    QList<PlotView*> charts() const { return find("charts")->findChildren<PlotView*>().mid(1); }

    /// Of the total, in the chart that has the fewest.
    qsizetype chartPoints() const {
        qsizetype fewest = 1'000'000;
        for (const PlotView* chart : charts()) {
            fewest = std::min(fewest, chart->plot().lines.value(0).points.size());
        }
        return fewest;
    }

    void click(const QString& name, Qt::KeyboardModifiers modifiers = {}) {
        QVERIFY2(find(name)->isVisible() && find(name)->isEnabled(), qPrintable(name));
        QTest::mouseClick(find(name), Qt::LeftButton, modifiers, {8, find(name)->height() / 2});
        ++clicks;
    }

    /// Keys go to whatever has the focus, and shortcuts work.
    static void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}, int times = 1) {
        for (; times > 0; --times) {
            QCoreApplication::processEvents();
            QTest::keyClick(QGuiApplication::focusWindow(), key, modifiers);
        }
    }

    static void type(const QString& text) { QTest::keyClicks(QApplication::focusWidget(), text); }

    void tabTo(const QString& name) const {
        for (int stops = 0; QApplication::focusWidget() != find(name); ++stops) {
            QVERIFY2(stops < 40, qPrintable("Tab never reaches " + name));
            press(Qt::Key_Tab);
        }
    }

    /// Clicks a button that asks for a file, and names one.
    void chooseFile(const char* button, const Path& file) {
        click(button);
        EVENTUALLY(dialog<QFileDialog>());
        find<QLineEdit>("fileNameEdit")->setText(file.c_str());
        QMetaObject::invokeMethod(dialog(), "accept");
    }

    static QPoint pointAt(const PlotView& chart, double time) {
        const Span shown = chart.plot().span;
        return {qRound(chart.area().left() +
                       (chart.area().width() * (time - shown.from) / shown.length())),
                chart.height() / 2};
    }

    /// The pages that need a scroll bar at this size, each with the size that it needs.
    QStringList pagesThatScroll(QSize size) {
        QStringList names;
        top->resize(size);
        for (const char* name : namesOf(PageId{})) {
            if (const auto* page = top->findChild<QWidget*>(name + QString("-page"))) {
                click(QString("go-") + name);
                QTest::qWait(600);
                keepPicture(QString("%1-%2").arg(name).arg(size.width()));
                if (page->size() != page->parentWidget()->parentWidget()->size() ||
                    top->size() != size) {
                    names << QString("%1 %2x%3 in %4x%5")
                                 .arg(name)
                                 .arg(page->width())
                                 .arg(page->height())
                                 .arg(page->parentWidget()->parentWidget()->width())
                                 .arg(page->parentWidget()->parentWidget()->height());
                }
            }
        }
        return names;
    }

    /// For looking at: set CORE_SHIELD_PICTURES to a folder.
    void keepPicture(const QString& name) const {
        if (const QString folder = qEnvironmentVariable("CORE_SHIELD_PICTURES");
            !folder.isEmpty()) {
            QTest::qWait(200);
            QWidget* const open = dialog();
            QVERIFY(pictureOf(open != nullptr ? *open : *top).save(folder + u'/' + name + ".png"));
        }
    }

    QWidget* top = nullptr;
    int clicks = 0;
};

/// The live window.
struct App : Hands {
    explicit App(const CpuSet& cpus = {}, const Path& root = "/", const QString& settingsFile = {},
                 Models models = Models::Tested)
        : settings(settingsFile), session(cpus, 0, root) {
        take(window, models);
    }

    /// The window of a recording that it has opened, if any.
    static QWidget* replayWindow() {
        const auto all = QApplication::topLevelWidgets();
        const auto found = std::ranges::find_if(all, [](const QWidget* each) {
            return each->inherits("coreshield::ReplayWindow") && each->isVisible();
        });
        return found != all.end() ? *found : nullptr;
    }

    Appearance appearance;
    Settings settings;
    Session session;
    MainWindow window{session, appearance, settings};
};

} // namespace coreshield
