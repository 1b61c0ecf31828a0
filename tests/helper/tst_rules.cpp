#include "helper/rules/rule_store.h"
#include "tests/support/support.h"

#include <sys/stat.h>

using namespace coreshield;

namespace {

const std::string handWritten = R"(# The desk's machine.
version = 1

[[admit]]   # Market data
user = 1000
executable = '/opt/feed'
cpus = 3

# Keep these two together.
[[protect]]
cpus = [
    2,
    "3",
]
options = "Slow_Vmstat"
# The end.)";

Rule admitRule(std::string executable) {
    return {
        .kind = Rule::Kind::Admit, .cpus = {3}, .user = "bob", .executable = std::move(executable)};
}

void renewCopy(RuleStore& store) {
    const std::string text = store.uncopied().value_or("Nothing was due.");
    store.noteCopy(text, attempt([&] { store.writeCopy(text); }));
}

} // namespace

class RulesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { umask(022); }

    void readsWhatPeopleWrite() {
        const QByteArray text = handWritten.c_str();
        for (const QByteArray& variant :
             {text, QByteArray(text).replace("\n", "\r\n"), QByteArray("\xEF\xBB\xBF" + text)}) {
            const auto rules = parseRules(variant.toStdString());
            QCOMPARE(rules.size(), 2U);
            QCOMPARE(rules[0].describe(), "admit /opt/feed, run by 1000, to CPU 3");
            QCOMPARE(rules[1].describe(), "protect CPUs 2-3, with slow-vmstat");
            QCOMPARE(rules[1].number, 2U);
            QCOMPARE(parseRules(withoutRule(variant.toStdString(), rules[1])).size(), 1U);
        }
        QVERIFY(parseRules("").empty());
        QVERIFY(parseRules("# Nothing yet.\n").empty());
    }

    void namesUnitsContainersAndVms() {
        const auto rules =
            parseRules("version = 1\n[[admit]]\ncpus = 3\nunit = ' desk '\nthread = 'hot'\n"
                       "[[admit]]\ncpus = 2\ncontainer = '0123456789AB'\nuser = 'bob'\n"
                       "[[admit]]\ncpus = 1\nvm = 'web'\nwhile_running = true");
        QCOMPARE(rules.at(0).describe(),
                 "admit the threads \"hot\" of the unit desk.service to CPU 3");
        QCOMPARE(rules.at(1).describe(), "admit the container 0123456789ab, run by bob, to CPU 2");
        QCOMPARE(rules.at(2).describe(), "admit the VM web to CPU 1, protected while it runs");
        for (const Rule& rule : rules) {
            QVERIFY(parseRules(withRule("", rule)).at(0).isSame(rule));
        }
    }

    void mistakesAreReportedWithTheirLine_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("words");
        const auto row = [](const char* name, const QString& rest, const char* words) {
            QTest::newRow(name) << "version = 1\n" + rest << words;
        };
        QTest::newRow("no version") << "[[protect]]\ncpus = 3" << "line 1: \"version = 1\" must";
        QTest::newRow("newer") << "\nversion = 2" << "line 2: format version 2 is from a newer";
        QTest::newRow("quoted version") << "version = '1'" << "line 1: the version is a number";
        row("syntax", "[[protect]]\ncpus = 2-3", "line 3: A range of CPUs needs quotes");
        row("single brackets", "[protect]\ncpus = 3", "line 2: \"protect\" is no rule");
        row("misspelt", "[[protect]]\ncpus = 3\noption = []", "line 4: [[protect]] has no key");
        row("capitals", "[[Protect]]\ncpus = 3", "line 2: \"Protect\" has capitals");
        row("capitals in a key", "[[protect]]\nCPUs = 3", "line 3: \"CPUs\" has capitals");
        row("no cpus", "\n[[protect]]", "line 3: A rule needs \"cpus\"");
        row("backwards", "[[protect]]\ncpus = '3-2'", "line 3: ");
        row("depends on the machine", "[[protect]]\ncpus = '2-N'",
            "line 3: \"cpus\" takes numbers");
        row("wrong type", "[[protect]]\ncpus = true", "line 3: \"cpus\" takes text");
        row("option", "[[protect]]\ncpus = 3\noptions = ['fast']", "line 4: There is no option");
        row("two tenants", "[[admit]]\ncpus = 3\nunit = 'a'\nvm = 'b'",
            "line 2: An admit rule takes only one");
        row("a path for a unit", "[[admit]]\ncpus = 3\nunit = 'a/b'",
            "line 2: \"a/b\" is not the name");
        row("a name for a container", "[[admit]]\ncpus = 3\ncontainer = 'web'", "is not the ID");
        row("quoted truth", "[[admit]]\ncpus = 3\nwhile_running = 'true'",
            "line 4: \"while_running\" takes true");
        row("relative", "[[admit]]\ncpus = 3\nuser = 'a'\nexecutable = 'x'",
            "line 2: An admit rule");
        row("control", "[[admit]]\ncpus = 3\nuser = \"\\n\"\nexecutable = '/x'", "not plain text");
        row("too many", QString("[[protect]]\ncpus = 3\n").repeated(257),
            "line 514: there can be at");
    }

    void mistakesAreReportedWithTheirLine() {
        QFETCH(const QString, text);
        QFETCH(const QString, words);
        const QString error = errorOf([&] { parseRules(text.toStdString()); });
        QVERIFY2(error.contains(words), qPrintable(error));
    }

    void utf16IsNamed() {
        const std::string text("\377\376v\0e\0", 6);
        QVERIFY(errorOf([&] { parseRules(text); }).contains("UTF-16"));
    }

    void editsKeepAllElse() {
        const Rule rule = admitRule("/opt/a \"b\" \\ é");
        const std::string added = withRule(handWritten, rule);
        QVERIFY(parseRules(added).back().isSame(rule));
        QCOMPARE(withRule(added, rule), added);
        QCOMPARE(withoutRule(added, rule), handWritten + "\n");
        const std::string cut = withoutRule(handWritten, parseRules(handWritten)[1]);
        QVERIFY(cut.ends_with("cpus = 3\n\n# Keep these two together.\n# The end."));
        QVERIFY(errorOf([&] { withoutRule(handWritten, rule); }).contains("removed meanwhile"));
    }

    void inlineRulesAreReadButNotEdited() {
        const std::string text = "version = 1\nprotect = [{cpus = 2}, {cpus = 3}]\n";
        const auto rules = parseRules(text);
        QCOMPARE(rules.size(), 2U);
        QVERIFY(errorOf([&] { withoutRule(text, rules[0]); }).contains("Edit the file"));
        QVERIFY(errorOf([&] { withRule(text, {.cpus = {1}}); }).contains("Edit the file"));
    }

    void anyTextIsReadOrRefusedWithALine() {
        Dice dice;
        for (int round = 0; round < 3000; ++round) {
            const QString error = errorOf([&] { parseRules(dice.damaged(handWritten)); });
            QVERIFY2(error.isEmpty() || error.startsWith("line "), qPrintable(error));
        }
    }

    void anyWellFormedRuleSurvivesTheFile() {
        Dice dice;
        for (int round = 0; round < 500; ++round) {
            const Rule rule = admitRule("/" + dice.text("a/\\\"'#[]= u0", 12));
            QVERIFY(parseRules(withRule("", rule)).at(0).isSame(rule));
        }
    }

    void linkIntoAnOpenFolderIsNotTrusted() {
        const FakeRoot root;
        root.write("open/rules.toml", handWritten);
        create_symlink(root.path() / "open/rules.toml", root.path() / "rules.toml");
        permissions(root.path() / "open", std::filesystem::perms::all);
        RuleStore store(root.path() / "rules.toml", root.path() / "copy.toml");
        store.reload();
        QVERIFY(store.rules().empty());
        QVERIFY(store.problem().find("/open can be changed by others") != std::string::npos);
    }

    void theLastGoodCopyNeverFallsBehindInSilence() {
        const FakeRoot root;
        const Path file = root.path() / "etc/rules.toml";
        const Path copy = root.path() / "var/copy.toml";
        root.write("etc/rules.toml", handWritten);
        root.write("var", "A file where the copy's folder should be.");
        RuleStore store(file, copy);
        QVERIFY(store.reload() && store.rules().size() == 2);
        renewCopy(store);
        QVERIFY(!store.copyProblem().empty());
        const auto addLine = [](std::string_view text) { return std::string(text) + "\n# more"; };
        QVERIFY(errorOf([&] { store.edit(addLine); }).contains("The rules were not changed"));
        QCOMPARE(readFile(file), handWritten);

        std::filesystem::remove(root.path() / "var");
        renewCopy(store);
        QVERIFY(!store.uncopied() && store.copyProblem().empty() && readFile(copy) == handWritten);
        root.write("etc/rules.toml.new", "An administrator's own draft.");
        store.edit(addLine);
        QVERIFY(readFile(copy) == addLine(handWritten) && readFile(file) == readFile(copy));
        QCOMPARE(listFolder(root.path() / "etc").size(), 2U);
    }

    void brokenFileLeavesTheLastGoodRules() {
        const FakeRoot root;
        const Path file = root.path() / "etc/rules.toml";
        const Path copy = root.path() / "var/copy.toml";
        root.write("etc/rules.toml", handWritten);
        RuleStore store(file, copy);
        QVERIFY(store.reload());
        QVERIFY(!store.reload());
        renewCopy(store);

        root.write("etc/rules.toml", handWritten + "\n[oops");
        RuleStore afterReboot(file, copy);
        for (RuleStore* each : {&store, &afterReboot}) {
            QVERIFY(each->reload());
            QCOMPARE(each->rules().size(), 2U);
            QVERIFY(each->problem().starts_with(file.native() + ", line 17: "));
        }
        QVERIFY(errorOf([&] { store.edit([](auto) { return ""; }); }).contains("line 17"));
        QVERIFY(readFile(file).ends_with("[oops"));

        std::filesystem::remove(file);
        const auto now = RuleStore::Clock::now(); // As while an editor saves.
        QVERIFY(!store.reload(now) && !store.reload(now + std::chrono::seconds(4)));
        QVERIFY(store.rules().size() == 2 && exists(copy));
        QVERIFY(
            errorOf([&] { store.edit([](auto) { return ""; }); }).contains("just become empty"));
        QVERIFY(store.reload(now + std::chrono::seconds(5)));
        renewCopy(store);
        QVERIFY(store.rules().empty() && store.problem().empty() && !exists(copy));
    }
};

QTEST_GUILESS_MAIN(RulesTest)
#include "tst_rules.moc"
