// The window's models, without a window.
#include "base/translation.h"
#include "gui/models/command_line.h"
#include "gui/models/intruder_model.h"
#include "gui/models/offender_model.h"
#include "gui/models/program_model.h"
#include "gui/models/rule_model.h"
#include "gui/models/timeline.h"
#include "gui/models/totals.h"
#include "gui/style/format.h"
#include "gui/widgets/exporting.h"
#include "tests/support/support.h"

#include <QAbstractItemModelTester>
#include <QTextDocumentFragment>

using namespace coreshield;

namespace {

constexpr std::uint64_t tenth = 100'000'000;

/// The timer comes 25 times, and a network card as often as asked.
Sample sampleAt(std::uint64_t tenths, std::uint64_t packets) {
    const CpuSample cpu{
        .intervalNs = tenth,
        .hardIrqs = 25 + packets,
        .hardSources = {{"LOC", "Local timer interrupts", 25}, {"24", "eth0", packets}}};
    return {.monotonicNs = tenths * tenth, .cpus = {cpu}};
}

double highest(const Timeline::Trace& trace) {
    return std::ranges::max(trace.points, {}, &QPointF::y).y();
}

} // namespace

class ModelTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anHourIsKeptAndThinningHidesNoSpike() {
        Timeline timeline;
        Totals totals;
        for (std::uint64_t tenths = 1; tenths <= 40'000; ++tenths) {
            const Sample sample = sampleAt(tenths, tenths == 12'345 ? 900 : tenths % 2);
            timeline.add(sample);
            totals.add(sample);
        }
        QCOMPARE(qRound(timeline.span().length()), 3600);
        for (const int columns : {1, 7, 200, 50'000}) {
            const auto traces = timeline.traces(Lane::HardIrqs, timeline.span(), columns, 4);
            QCOMPARE(traces.size(), 3U);
            QVERIFY(traces[0].points.size() <= 2L * (columns + 1));
            QCOMPARE(highest(traces[0]), 9250);
            QCOMPARE(traces[1].name, "Local timer");
            QCOMPARE(highest(traces[2]), 9000);
        }
        QCOMPARE(timeline.peak(Lane::HardIrqs, {1200, 1300})["eth0"], 9000);
        QVERIFY(timeline.traces(Lane::Switches, timeline.span(), 100, 4).empty()); // Not measured.

        const Totals::Sum old = totals.within({1234.41, 1234.49}); // By now kept by the second.
        QCOMPARE(qRound(old.span.length() * 10), 10);
        QCOMPARE(old.total.hardSources.at(0).count, 904U);
        QCOMPARE(totals.within({3990, 4000}).total.hardIrqs, 2550U);
        QCOMPARE(totals.within({0, 390}).total.intervalNs, 0U);
    }

    void switchesAreByNameAndTheRestIsIdle() {
        Timeline timeline;
        const CpuSample cpu{.intervalNs = tenth,
                            .contextSwitches = 10,
                            .time = TimeSplit{},
                            .tasks = {{.tid = 1, .name = "make", .switches = 3},
                                      {.tid = 2, .name = "make", .switches = 4}}};
        timeline.add(Sample{.monotonicNs = tenth, .cpus = {cpu, cpu}});
        QCOMPARE(timeline.peak(Lane::Switches, {0, 1}),
                 (QHash<QString, double>{{"", 200}, {"make", 140}, {"(idle)", 60}}));
    }

    void aStormOfIntrudersSharesMarks() {
        Timeline timeline;
        for (int attempt = 0; attempt < 1000; ++attempt) {
            timeline.add(Mark{Mark::Kind::Intruder, attempt / 1000.0, QString::number(attempt)});
        }
        timeline.add(Mark{Mark::Kind::Released, 0.5, "Released"});
        const auto marks = timeline.marks({0, 1});
        QVERIFY(marks.size() <= 21 && std::ranges::is_sorted(marks, {}, &Mark::at));
        QCOMPARE(std::ranges::count(marks, Mark::Kind::Released, &Mark::kind), 1);
    }

    void offendersKeepTheirIdentity() {
        OffenderModel model;
        const QAbstractItemModelTester tester(&model);
        TaskUsage second{.pid = 2, .tid = 2, .name = "second", .runNs = 20};
        model.show({.tasks = {{.pid = 1, .tid = 1}, second}});
        const QPersistentModelIndex held = model.index(1, OffenderModel::Share);
        QCOMPARE(held.data(), "–");
        second.runNs = 75;
        model.show({.time = TimeSplit{.taskNs = 100},
                    .hardSources = {{"HI"}, {""}},
                    .softSources = {{"HI"}},
                    .tasks = {{}, second}});
        QCOMPARE(model.rowCount({}), 5);
        QCOMPARE(held.data(), "75.00%");
    }

    void repeatsAreGroupedByProgramAndOutcome() {
        IntruderModel model;
        const QAbstractItemModelTester tester(&model);
        const std::vector<Intruder> rows{
            {.id = 1, .pid = 7, .name = "taskset", .count = 1000, .lastUnixMs = 1},
            {.id = 2, .pid = 8, .name = "taskset", .count = 500, .lastUnixMs = 2},
            {.id = 3, .pid = 8, .name = "taskset", .outcome = Outcome::Trimmed}};
        model.show(rows, true);
        QCOMPARE(model.rowCount({}), 2);
        QCOMPARE(model.index(0, IntruderModel::Count).data(), "1,500");
        QCOMPARE(model.index(0, IntruderModel::ProcessId).data(), "8 +1");
        model.show(rows, false);
        QCOMPARE(model.rowCount({}), 3);
    }

    void rulesAndProgramsSurviveRenumbering() {
        RuleModel rules;
        ProgramModel programs;
        const QAbstractItemModelTester ruleTester(&rules);
        const QAbstractItemModelTester programTester(&programs);
        rules.show({{.number = 1, .cpus = {1}}, {.number = 2, .cpus = {2}}});
        programs.show(ProgramGroup::of({{.pid = 5, .stat = {.startTicks = 1}}}, true));
        const QPersistentModelIndex rule = rules.index(1, RuleModel::InEffect);
        const QPersistentModelIndex program = programs.index(0, 0);
        rules.show({{.number = 1, .cpus = {2}, .problem = "CPU 2 is offline."}});
        // Another, with the same PID.
        programs.show(ProgramGroup::of({{.pid = 5, .stat = {.startTicks = 2}}}, true));
        QCOMPARE(rule.data(), "No");
        QVERIFY(!program.isValid());
    }

    void programsAreGroupedByWhatTheyArePartOf() {
        const WorkloadName desk{WorkloadName::Kind::Unit, "desk.service"};
        const std::vector<Program> running{
            {.pid = 9, .stat = {.name = "worker", .startTicks = 2}, .load = 0.5, .tenant = desk},
            {.pid = 5, .stat = {.name = "desk", .startTicks = 1}, .load = 0.25, .tenant = desk},
            {.pid = 6,
             .stat = {.name = "qemu"},
             .tenant = WorkloadName{WorkloadName::Kind::Vm, "web"}},
            {.pid = 7,
             .stat = {.name = "ardour"},
             .tenant = WorkloadName{WorkloadName::Kind::Unit, "app-ardour-7.scope"}},
            {.pid = 8, .stat = {.name = "bash"}}};
        ProgramModel model;
        model.show(ProgramGroup::of(running, true));
        QStringList rows;
        for (int row = 0; row < model.rowCount({}); ++row) {
            rows << model.index(row, ProgramModel::Name).data().toString() + " " +
                        model.index(row, ProgramModel::Kind).data().toString();
        }
        QCOMPARE(rows,
                 (QStringList{"desk.service Service", "web VM", "ardour App", "bash Process"}));
        QCOMPARE(model.index(0, ProgramModel::ProcessId).data(), "5 +1");
        QCOMPARE(model.index(0, ProgramModel::Load).data(), "75%");
        QCOMPARE(ProgramGroup::of(running, false).size(), 5U);
    }

    void aStrangersNameStaysText() {
        const std::string name = "=<b>%2,\"";
        IntruderModel intruders;
        OffenderModel offenders;
        ProgramModel programs;
        intruders.show({{.pid = 1, .name = name}}, true);
        offenders.show({.tasks = {{.pid = 1, .tid = 1, .name = name}}});
        programs.show(ProgramGroup::of({{.stat = {.name = name}}}, true));
        for (const QModelIndex& cell :
             {intruders.index(0, 0), offenders.index(0, 0), programs.index(0, 0)}) {
            const QString tip = cell.data(Qt::ToolTipRole).toString();
            QVERIFY(QTextDocumentFragment::fromHtml(tip).toPlainText().startsWith(name.c_str()));
            QVERIFY(tableText(*cell.model(), u',').contains("\n\"'=<b>%2,\"\"\","));
        }
    }

    void commandsAreSplitAsByAShell() {
        using Words = std::vector<std::string>;
        qputenv("HOME", "/home/a b");
        qputenv("TWO", "1 2");
        QCOMPARE(Command::parse("  sh -c 'a | $b' \"c \\\"d\\e\" e\\ f ~/g ''\r\n").words,
                 Words({"sh", "-c", "a | $b", "c \"d\\e", "e f", "/home/a b/g", ""}));
        QCOMPARE(Command::parse("true $TWO \"${TWO}3\" a~ f\\ ").words,
                 Words({"true", "1 2", "1 23", "a~", "f "}));
        QCOMPARE(Command::parse("RATE=1 true").words, Words({"env", "RATE=1", "true"}));
        QCOMPARE(Command::parse("RATE=1 /bin/true").name, "true");
        for (const auto& [line, words] :
             {std::pair("", "Type the command"), std::pair("A=1", "Type the command"),
              std::pair("true | true", "sh -c"), std::pair("true $(id)", "sh -c"),
              std::pair("true $((1/0))", "sh -c"), std::pair("true /*", "sh -c"),
              std::pair("true $NOT_SET_ANYWHERE/x", "NOT_SET_ANYWHERE is not set"),
              std::pair("true \"`id`\"", "sh -c"), std::pair("true 'a", "not closed"),
              std::pair("no-such-program", "no-such-program"),
              std::pair("/etc/passwd", "permissions"), std::pair("/tmp", "permissions")}) {
            QVERIFY2(errorOf([typed = line] { Command::parse(typed); }).contains(words), line);
        }
    }

    void momentsKeepTheirTimeOfDayAcrossASuspend() {
        constexpr std::uint64_t noon = 43'200'000;
        Timeline timeline;
        timeline.setClock(100, noon);
        timeline.setClock(110, noon + 10'000);
        timeline.setClock(111, noon + 3'611'000);
        QCOMPARE(timeline.momentText(95), clockText(noon - 5000, true));
        QCOMPARE(timeline.momentText(110.5), clockText(noon + 10'500, true));
        QCOMPARE(timeline.momentText(112), clockText(noon + 3'612'000, true));
    }

    void figuresTakeTheMarksOfTheLanguage() {
        const Language english = std::exchange(language(), {.decimalMark = ",", .groupMark = "."});
        const auto texts = std::vector{formatShare(0.125), formatDuration(1250), formatCount(1234)};
        language() = english;
        QCOMPARE(texts, std::vector<std::string>({"12,50%", "1,25 µs", "1.234"}));
    }

    void anyWordComesBackFromItsQuotes() {
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            const std::string word = dice.text("a 1'\"\\$`(){}~*?|;#=\n", 8);
            QVERIFY2(Command::parse("true " + quotedWord(word.c_str())).words ==
                         std::vector<std::string>({"true", word}),
                     qPrintable(quotedWord(word.c_str())));
            const auto unquoted =
                attempt([&] { return Command::parse("true " + QString(word.c_str())).words; });
            QVERIFY(unquoted.error() ? unquoted.error()->kind() == ErrorKind::InvalidArgument
                                     : unquoted.value()[0] == "true");
        }
    }
};

QTEST_MAIN(ModelTest)
#include "tst_models.moc"
