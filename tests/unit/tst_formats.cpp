// What other programs and later releases rely on. The literals here are released: add, never edit.
#include "common/sample.h"
#include "dbus/wire.h"
#include "helper/protection/journal.h"
#include "helper/service/intruder_log.h"
#include "tests/unit/support.h"

using namespace coreshield;

namespace {

const char* const journalVersion1 =
    R"({"version":1,"protections":[{"cpus":[2,3],"cgroup":"/coreshield_2.slice","owner_uid":1000,)"
    R"("persistent":false,"leases":[":1.42"],"established":true,"changes":[)"
    R"({"kind":"partition","target":"/coreshield_2.slice","before":"","uid":0},)"
    R"({"kind":"admission","target":"/coreshield_2.slice/w.scope","before":"/home","uid":1000}]}],)"
    R"("shared_changes":[{"kind":"controller","target":"","before":"","uid":0}],)"
    R"("affinities":{"disturbed":true,"reserved":[2,3],"threads":[)"
    R"({"tid":1,"start_ticks":9,"own":[0,1,2,3],"seen":[0,1],"touched":true}]}})"
    "\n";

const char* const intrudersVersion1 =
    R"({"version":1,"intruders":[{"id":4,"pid":50,"name":"taskset","uid":1000,)"
    R"("executable":"/usr/bin/taskset","unit":"a.scope","target_pid":51,"target_tid":52,)"
    R"("target_name":"sleep","on_cpu":1,"asked":[2,3],"granted":[2],"outcome":"trimmed","count":6,)"
    R"("first_unix_ms":7,"last_unix_ms":8}],"complete":true,"requests_for_all_cpus":9,)"
    R"("lost_events":10,"why_unavailable":""})"
    "\n";

} // namespace

class FormatsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void version1FilesOpenWhole() {
        const FakeRoot root;
        root.write("journal", journalVersion1);
        root.write("intruders", intrudersVersion1);
        Journal::load(root.path() / "journal").save(root.path() / "copy");
        QCOMPARE(readFile(root.path() / "copy"), journalVersion1);
        IntruderLog::load(root.path() / "intruders").save(root.path() / "copy");
        QCOMPARE(readFile(root.path() / "copy"), intrudersVersion1);
    }

    void newerOrBrokenJournalIsRefusedByName() {
        const FakeRoot root;
        const auto load = [&](std::string_view content) {
            root.write("journal", content);
            return errorOf([&] { Journal::load(root.path() / "journal"); });
        };
        QVERIFY(load(R"({"version":2})").contains("version 2, from a newer"));
        for (const char* broken : {"", "[]", "{}", R"({"version":1,"protections":{}})",
                                   R"({"version":1,"shared_changes":[{"kind":"?"}]})"}) {
            QVERIFY2(load(broken).contains("journal is damaged"), broken);
        }
        Dice dice;
        for (int round = 0; round < 500; ++round) {
            const QString error = load(dice.damaged(journalVersion1));
            QVERIFY2(error.isEmpty() || error.contains("journal "), qPrintable(error));
        }
    }

    void rowSignaturesAreFixed() {
        QCOMPARE(wire::signature<TaskUsage>(), "(uuusbbttt)");
        QCOMPARE(wire::signature<InterruptUsage>(), "(sstt)");
    }
};

QTEST_GUILESS_MAIN(FormatsTest)
#include "tst_formats.moc"
