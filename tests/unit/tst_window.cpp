// The models, and the window on a machine with no helper. The guest tests have it with one.
#include "gui/main_window.h"
#include "gui/models/intruder_model.h"
#include "gui/models/task_model.h"
#include "tests/window_parts.h"

#include <QAbstractItemModelTester>
#include <QGraphicsTextItem>
#include <QGraphicsView>
#include <QTextDocumentFragment>

using namespace coreshield;

namespace {

Sample sampleAt(std::uint64_t tenths, std::uint64_t hardIrqs, Source source = Source::Ebpf) {
    const CpuSample cpu{.intervalNs = 100'000'000, .hardIrqs = hardIrqs};
    return {.source = source, .monotonicNs = tenths * 100'000'000, .cpus = {cpu, cpu}};
}

} // namespace

class WindowTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void taskRowsKeepTheirIdentity() {
        TaskModel model;
        const QAbstractItemModelTester tester(&model);
        const TaskUsage first{.pid = 1, .tid = 1, .name = "first", .runNs = 10};
        TaskUsage second{.pid = 2, .tid = 2, .name = "second", .runNs = 20};
        model.show({.intervalNs = 100, .tasks = {first, second}});
        const QPersistentModelIndex held = model.index(1, TaskModel::Share);
        second.runNs = 75;
        model.show({.intervalNs = 100, .tasks = {{.pid = 3, .tid = 3}, second}});
        QCOMPARE(model.rowCount({}), 2);
        QCOMPARE(held.data().toString(), "75.00%");
    }

    void intruderNewsAmendsAndAWholeReportReplaces() {
        IntruderModel model;
        const QAbstractItemModelTester tester(&model);
        model.apply({.intruders = {{.id = 1}, {.id = 2}}});
        model.apply({.intruders = {{.id = 2, .count = 1500}, {.id = 3}}, .complete = false});
        QCOMPARE(model.rowCount({}), 3);
        QCOMPARE(model.index(1, IntruderModel::Count).data(SortRole).toInt(), 1500);
        model.apply({});
        QCOMPARE(model.rowCount({}), 0);
    }

    void markupInANameStaysText() {
        IntruderModel intruders;
        TaskModel tasks;
        intruders.apply({.intruders = {{.name = "<b>%2", .unit = "<i>"}}});
        tasks.show({.tasks = {{.pid = 1, .tid = 1, .name = "<b>%2"}}});
        for (const QModelIndex& cell : {intruders.index(0, 0), tasks.index(0, 0)}) {
            const QString tip = cell.data(Qt::ToolTipRole).toString();
            QVERIFY(QTextDocumentFragment::fromHtml(tip).toPlainText().startsWith("<b>%2"));
        }
    }

    void historyKeepsAMinuteAndOneSource() {
        History history;
        for (std::uint64_t tenths = 1; tenths <= 900; ++tenths) {
            history.add(sampleAt(tenths, 5));
        }
        const auto series = history.series(History::Rate::HardIrqs);
        QCOMPARE(series.first(), QPointF(-60, 100)); // Two CPUs, 50 a second each.
        QVERIFY(history.series(History::Rate::Switches).isEmpty());
        QCOMPARE(history.totalCovers(), History::totalSpan);
        QCOMPARE(history.total().hardIrqs, 1000U);
        history.add(sampleAt(901, 1, Source::Proc));
        QCOMPARE(history.total().hardIrqs, 2U);
    }

    void longLabelsOfAFirstSampleAreNotCutOff() {
        RateChart chart("Rate", Qt::black);
        chart.setSeries({}, std::nullopt, "Waiting");
        chart.resize(400, 200);
        chart.show();
        QVERIFY(QTest::qWaitForWindowExposed(&chart));
        chart.setSeries({{0, 90'000}}, 90'000, {});
        const auto topLabelIsWhole = [&] {
            return std::ranges::any_of(chart.findChild<QGraphicsView*>()->items(), [](auto* item) {
                const auto* label = qgraphicsitem_cast<QGraphicsTextItem*>(item);
                return label && label->toPlainText() == "100000" &&
                       label->sceneBoundingRect().left() > -2;
            });
        };
        QTRY_VERIFY(topLabelIsWhole());
    }

    void withoutTheHelperItChartsProcAndSaysSo() {
        const Machine machine = Machine::read();
        MainWindow window(machine, {machine.online.list().front()});
        const WindowParts page(window);
        QTRY_VERIFY_WITH_TIMEOUT(page.charts[0]->pointCount() >= 3, 60'000);
        QVERIFY(page.notice->isVisible());
        QVERIFY(page.notice->text().contains("/proc") &&
                page.notice->text().contains("no system bus"));
        QVERIFY(!page.button->isEnabled());
        QCOMPARE(page.ownership->text(), "–");
        QVERIFY2(window.minimumSizeHint().width() <= 1280 &&
                     window.minimumSizeHint().height() <= 720,
                 "the window must fit a projector");
    }

    void pickingCoresRestartsTheCharts() {
        const Machine machine = Machine::read();
        const auto cpus = machine.online.list();
        if (cpus.size() < 2) {
            QSKIP("This machine has one CPU, so there is no other to pick.");
        }
        MainWindow window(machine, {cpus[0]});
        const WindowParts page(window);
        QTRY_VERIFY_WITH_TIMEOUT(page.charts[0]->pointCount() > 0, 60'000);
        page.cores.click(page.cores.view->model()->index(1, 0), Qt::ControlModifier);
        QCOMPARE(page.charts[0]->pointCount(), 0);
        QVERIFY(page.button->text().endsWith(CpuSet({cpus[0], cpus[1]}).label().c_str()));
        QTRY_VERIFY_WITH_TIMEOUT(page.charts[0]->pointCount() > 0, 60'000);
    }
};

QTEST_MAIN(WindowTest)
#include "tst_window.moc"
