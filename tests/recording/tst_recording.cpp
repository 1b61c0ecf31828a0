// The format, and the reports that are made from it.
#include "base/json.h"
#include "base/rows.h"
#include "recording/codec.h"
#include "recording/columns.h"
#include "recording/report/report.h"
#include "tests/support/made_up_recording.h"
#include "tests/support/support.h"

#include <QProcess>
#include <QStandardPaths>
#include <QXmlStreamReader>
#include <csignal>
#include <cxxabi.h>
#include <fmt/ranges.h>
#include <sys/resource.h>

using namespace coreshield;
using namespace coreshield::recording;

namespace {

std::vector<Sample> samplesIn(const Recording& recording) {
    std::vector<Sample> samples;
    recording.readSamples(recording.whole(), [&](Sample& sample) {
        sample.tidy(100); // For the advice.
        samples.push_back(sample);
    });
    return samples;
}

std::string textOf(const Digest& digest, void (*writer)(const Digest&, const report::Sink&)) {
    std::string text;
    writer(digest, [&](std::string_view more) { text += more; });
    return text;
}

/// docs/reference/recording.proto, from the types themselves.
class Schema {
public:
    template <class T>
    std::string nameOf() {
        if constexpr (Record<T>) {
            const std::unique_ptr<char, decltype(&free)> whole(
                abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr), free);
            std::string name(split(whole.get(), ":").back());
            // Programs generate code from the schema, so its names stay as they were released.
            name = name == "Segment" ? "Turn" : name;
            name = name == "ExitStats" ? "Trips" : name;
            if (known_.insert(name).second) {
                describe<T>(name);
            }
            return name;
        } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, CpuSet>) {
            return "string";
        } else if constexpr (std::is_same_v<T, bool>) {
            return "bool";
        } else if constexpr (std::is_signed_v<T>) {
            return "sint32";
        } else {
            return sizeof(T) == 8 ? "uint64" : "uint32";
        }
    }

    std::string text =
        "// The messages of a recording. See recordings.md.\nsyntax = \"proto2\";\n\n"
        "message Column {\n  repeated uint64 numbers = 1 [packed = true];\n"
        "  repeated Column parts = 2;\n  repeated string texts = 3;\n}\n";

private:
    template <class T>
    std::string lineOf(const std::string& field, const char* rule = "optional") {
        if constexpr (isOptional<T> || isVector<T>) {
            return (isVector<T> ? "" : "  // Can be absent.\n") +
                   lineOf<typename T::value_type>(field, isVector<T> ? "repeated" : rule);
        } else {
            std::string line = fmt::format("  {} {} {};", rule, nameOf<T>(), field);
            if constexpr (NamedEnum<T>) {
                line += fmt::format(" // From 0: {}", fmt::join(namesOf(T{}), ", "));
            }
            return line + (std::is_same_v<T, CpuSet> ? " // A CPU list.\n" : "\n");
        }
    }

    template <class T>
    void describe(const std::string& name) {
        std::string message = "\nmessage " + name + " {\n";
        const T value;
        int tag = 0;
        T::fields(value, [&]<class Field>(const char* key, const Field&) {
            message += this->lineOf<Field>(fmt::format("{} = {}", key, ++tag));
        });
        text += message + "}\n";
    }

    std::set<std::string> known_;
};

} // namespace

class RecordingTest : public QObject {
    Q_OBJECT

    FakeRoot folder_;
    Path file_ = folder_.path() / "one.csrec";

    void replaceWith(std::string_view bytes) const { folder_.write("one.csrec", bytes); }

private Q_SLOTS:
    void init() { std::filesystem::remove(file_); }

    void whatGoesInComesOut() {
        MadeUpRecording made{.hasDeadline = true};
        const auto samples = made.write(file_);
        const Recording recording(file_);
        QCOMPARE(toJson(recording.header()).dump(), toJson(made.header()).dump());
        QCOMPARE(toJson(samplesIn(recording)).dump(), toJson(samples).dump());
        QVERIFY(recording.flaws().empty());
        QCOMPARE(recording.unixNsAt(MadeUpRecording::startNs + 5),
                 MadeUpRecording::unixNsAt(MadeUpRecording::startNs + 5));
        QVERIFY((status(file_).permissions() & std::filesystem::perms::others_all) ==
                std::filesystem::perms::none);

        Sample total;
        for (const Sample& sample : samples) {
            total.add(sample, 1024);
        }
        const Digest digest(file_);
        for (std::size_t cpu = 0; cpu < 2; ++cpu) { // A summary has only the longest records.
            Json expected = toJson(total.cpus[cpu]);
            Json found = toJson(digest.total.cpus[cpu]);
            QCOMPARE(found["interruptions"]["records"][0].dump(),
                     expected["interruptions"]["records"][0].dump());
            for (Json* each : {&expected, &found}) {
                Json& traced = (*each)["interruptions"];
                traced["unlisted"] =
                    traced["unlisted"].get<std::size_t>() + traced["records"].size();
                traced.erase("records");
            }
            QCOMPARE(found.dump(), expected.dump());
        }
        QCOMPARE(toJson(digest.total.deadlines).dump(), toJson(total.deadlines).dump());
        QCOMPARE(digest.changeHistory.markers.size(), 2U);
        QCOMPARE(digest.changeHistory.intruders.intruders.at(0).name, "hog");
    }

    /// A field's number is its place, so this fails if one moves. Add new ones at the end.
    void theSchemaInTheManualIsTheOneInUse() {
        Schema schema;
        schema.nameOf<Header>();
        schema.nameOf<Summary>();
        schema.nameOf<Detail>();
        replaceFile("recording.proto", schema.text);
        QVERIFY2(schema.text == readFile(SOURCES "/docs/reference/recording.proto"),
                 "Compare recording.proto in this test's folder with the one in docs.");
    }

    void version1OpensWhole() {
        const Path lab = SOURCES "/tests/recording/version-1.csrec";
        QCOMPARE(versionOf(readFile(lab)), 1U);
        const Digest digest(lab);
        QVERIFY(digest.caveats().empty() &&
                digest.recording.header().label.starts_with("The lab, recorded in"));
        QCOMPARE(digest.recording.header().machine.kernel, "6.12.122+deb12-amd64");
        const Json total = toJson(digest.merged);
        QVERIFY(total["context_switches"] == 1850);
        QVERIFY(total["interruptions"]["lengths"]["count"] == 3337);
        QVERIFY(total["interruptions"]["causes"][2]["cause"]["reason"] == "tick-not-nohz-full");
        QCOMPARE(
            digest.recording.formatter().segment(
                digest.merged.interruptions.value_or(Interruptions{}).records.at(0).timeline.at(0)),
            "lab-io (PID 221, root, /usr/local/bin/core-shieldctl, guest-job.service)");
        QCOMPARE(digest.changeHistory.markers.size(), 6U);
        QCOMPARE(digest.changeHistory.intruders.intruders.size(), 11U);
        std::uint64_t hardIrqs = 0;
        digest.recording.readSamples(
            digest.range, [&](const Sample& sample) { hardIrqs += sample.cpus.at(0).hardIrqs; });
        QCOMPARE(hardIrqs, 4934U);
    }

    /// Real figures, in which the histograms hold more than the records, and runs are nested.
    void columnsLoseNothing() {
        std::size_t samples = 0;
        for (const char* name :
             {"tests/recording/version-1", "resources/recordings/priority-inversion",
              "resources/recordings/tlb-shootdown"}) {
            const Recording old(fmt::format(SOURCES "/{}.csrec", name));
            old.readSamples(old.whole(), [&](Sample& sample) {
                Detail again;
                fromColumns(inColumns(Detail{{sample}}), again);
                if (auto& traced = sample.cpus.at(0).interruptions) { // Equals come by time.
                    std::ranges::sort(traced->records, {}, &Interruption::startNs);
                    traced->keepLongest(Interruptions::maxRecords);
                }
                QCOMPARE(QString::fromStdString(
                             Json::diff(toJson(sample), toJson(again.samples.at(0))).dump()),
                         "[]");
                ++samples;
            });
        }
        QVERIFY(samples > 200);
    }

    void theIndexGivesTheSameSumsFromFewFrames() {
        MadeUpRecording{.seconds = 150, .cpus = {3}}.write(file_, false);
        const auto read = [this](TimeRange range, std::uint64_t longestNs) {
            const Recording recording(file_);
            Summary all;
            int frames = 0;
            recording.readSummaries(
                range,
                [&](const Summary& summary) {
                    all.total.append(summary.total);
                    append(all.changes, summary.changes);
                    append(all.users, summary.users);
                    ++frames;
                },
                longestNs);
            all.shorten();
            all.total.cpus.at(0).tidy(1); // Each sum has kept the tasks that were its largest.
            return std::pair(toJson(all).dump(), frames);
        };
        constexpr std::uint64_t second = 1'000'000'000;
        const TimeRange whole = Recording(file_).whole();
        const TimeRange part{whole.fromNs + (5 * second), whole.toNs - (5 * second)};
        QCOMPARE(read(whole, 100 * second), std::pair(read(whole, 0).first, 4)); // It has a mark.
        QCOMPARE(read(whole, 10 * second).second, 20);
        QCOMPARE(read(part, 100 * second), std::pair(read(part, 0).first, 5 + 7 + 1 + 1 + 7));

        std::string bytes = readFile(file_); // The last frame of the index is the longest.
        bytes[bytes.size() - 200] ^= 1;
        replaceWith(bytes);
        QCOMPARE(read(whole, UINT64_MAX), std::pair(read(whole, 0).first, 4));
    }

    void opensUpToAnyCutAndSaysSo() {
        MadeUpRecording{.cpus = {3}}.write(file_);
        const std::string whole = readFile(file_);
        std::set<std::uint64_t> lengths;
        for (std::size_t size = 0; size < whole.size();
             size += size < 200 || size + 100 > whole.size() ? 1U : 37U) {
            for (const std::size_t zeros : {0U, 4096U}) { // A power cut can leave those.
                replaceWith(whole.substr(0, size) + std::string(zeros, '\0'));
                const auto opened = attempt([this] {
                    const Digest digest(file_);
                    (void)samplesIn(digest.recording);
                    return std::pair(digest.merged.intervalNs, digest.caveats());
                });
                if (!opened.ok()) {
                    QVERIFY2(size < whole.size() / 3, opened.error()->what());
                } else if (zeros == 0) {
                    QVERIFY(lengths.empty() || opened.value().first >= *lengths.rbegin());
                    QVERIFY(
                        opened.value().second.at(0).starts_with("The recording is cut off after"));
                    lengths.insert(opened.value().first / 1'000'000'000 * 1'000'000'000);
                } else {
                    QVERIFY(!opened.value().second.empty() ||
                            opened.value().first == 4'000'000'000);
                }
            }
        }
        QCOMPARE(lengths.size(), 4U);
    }

    void damageNeverPassesForFigures() {
        const Json samples = toJson(MadeUpRecording{.cpus = {3}}.write(file_));
        const std::string whole = readFile(file_);
        Dice dice;
        int flawed = 0;
        for (int round = 0; round < 150; ++round) {
            replaceWith(dice.damaged(whole));
            const auto opened = attempt([this] {
                const Digest digest(file_);
                const Json found = toJson(samplesIn(digest.recording));
                return std::pair(found, digest.recording.flaws().empty());
            });
            if (!opened.ok()) {
                QVERIFY2(QString(opened.error()->what()).contains("one.csrec"),
                         opened.error()->what());
                continue;
            }
            const Json& found = opened.value().first;
            QVERIFY(!opened.value().second || found == samples);
            QVERIFY(std::ranges::all_of(
                found, [&](const Json& each) { return std::ranges::count(samples, each) == 1; }));
            flawed += opened.value().second ? 0 : 1;
        }
        QVERIFY(flawed > 50);
    }

    void damageCostsOnlyTheSecondsThatItTouches() {
        MadeUpRecording{.seconds = 10, .cpus = {3}}.write(file_);
        const std::string whole = readFile(file_);
        const auto secondsLeft = [this](const std::string& bytes) {
            replaceWith(bytes);
            const Recording recording(file_);
            const std::size_t samples = samplesIn(recording).size();
            return samples < 100 && recording.flaws().empty() ? 0 : samples / 10;
        };
        const std::size_t body = whole.find(Frame::bodyMagic, whole.size() / 3);
        for (const std::size_t head :
             {body - Frame::headSize, whole.find(Frame::bodyMagic, body + 1) - Frame::headSize}) {
            for (std::size_t byte = 0; byte < Frame::headSize; ++byte) {
                std::string bytes = whole;
                bytes[head + byte] ^= 0x10;
                QVERIFY2(secondsLeft(bytes) >= 9, qPrintable(QString::number(byte)));
            }
        }
        QVERIFY(secondsLeft(std::string(whole).replace(body - 500, 1024, 1024, '\0')) >= 8);
    }

    void aPartThatWasNotTracedOrNotSeenDilutesNoRate() {
        MadeUpRecording made{.cpus = {3}, .spikeSample = 99};
        Recorder recorder(file_, made.header(), {});
        for (const std::uint64_t index : {0U, 1U, 2U, 3U, 50U}) {
            CpuSample cpu = made.cpuSample(3, index);
            cpu.interruptions = index < 3 ? std::nullopt : cpu.interruptions;
            recorder.add({.monotonicNs =
                              MadeUpRecording::startNs + ((index + 1) * MadeUpRecording::periodNs),
                          .cpus = {cpu}});
        }
        recorder.finish();
        const Digest digest(file_);
        QCOMPARE(std::ranges::count(
                     report::figureRowsOf(digest),
                     std::vector<std::string>{"Interruptions per second ready to run", "310"}),
                 1);
        QVERIFY(digest.caveats().at(0).starts_with("No samples came for 4.60 s") &&
                digest.caveats().at(1).starts_with("Only 40.00%"));
    }

    void offlineTimeIsInEveryReportAndDilutesNoRate() {
        MadeUpRecording{.cpus = {3}, .offlineFromSample = 20}.write(file_);
        const Digest digest(file_);
        const auto rows = report::figureRowsOf(digest);
        using Row = std::vector<std::string>;
        QCOMPARE(std::ranges::count(rows, Row{"Offline time a second", "500 ms"}), 1);
        QCOMPARE(std::ranges::count(rows, Row{"Hard IRQs a second", "270"}), 1);
        QCOMPARE(digest.caveats(), Row{"CPU 3 was offline for 2.00 s. Rates leave that time out."});
        QVERIFY(textOf(digest, report::writeCsv).ends_with(",100000000,,\n"));
        QCOMPARE(QString(textOf(digest, report::writeTrace).c_str()).count(R"("Offline")"), 40);
    }

    void whatALaterReleaseAddsIsPassedOver() {
        const Cause cause =
            Decoder::decoded<Cause>(encoded(Cause{.name = "new"}) + "\x08\x63\x28\x63\x78\x07");
        QVERIFY(cause == (Cause{CauseKind::Other, "new"}));
    }

    /// With sound checksums, so that the nonsense reaches the reports.
    void anyMessageIsSafeToReportOn() {
        MadeUpRecording made{.seconds = 1, .cpus = {3}, .spikeSample = 0, .hasDeadline = true};
        const Sample sample = made.write(file_).at(0);
        Dice dice;
        int reported = 0;
        for (int round = 0; round < 400; ++round) {
            Frame frame{FrameKind::Summary, {MadeUpRecording::startNs, sample.monotonicNs}, 1};
            std::string bytes = preamble() +
                                Frame{FrameKind::Header}.around(encoded(made.header())) +
                                frame.around(dice.damaged(inColumns(Summary{sample})));
            frame.kind = FrameKind::Detail;
            replaceWith(bytes + frame.around(dice.damaged(inColumns(Detail{{sample}}))));
            if (errorOf([this] { Digest{file_}; }).isEmpty()) {
                const Digest digest(file_);
                QVERIFY(textOf(digest, report::writePage).size() < 1'000'000 &&
                        report::pageOf(digest, digest).size() < 1'000'000);
                QVERIFY(Json::accept(textOf(digest, report::writeTrace)) &&
                        textOf(digest, report::writeCsv).starts_with("time,"));
                ++reported;
            }
        }
        QVERIFY(reported > 50);
        std::string bomb; // Empty samples, each of which would take far more than its two bytes.
        for (int count = 0; count < 4'000'000; ++count) {
            bomb.append("\x0a\x00", 2);
        }
        QVERIFY(errorOf([&] { Decoder::decoded<Detail>(bomb); }).contains("malformed"));
        QVERIFY(errorOf([] { // A billion samples, of which nothing is said.
                    Detail detail;
                    fromColumns({"\x12\x09\x0a\x05\x80\x80\x80\x80\x04\x12\x00", 11}, detail);
                })
                    .contains("malformed"));
        const CauseTally unsorted{.lengths = {.buckets = {{32, 1}, {16, 1}}}}; // Slow to add up.
        QVERIFY(errorOf([&] {
                    Decoder::decoded<CauseTally>(encoded(unsorted));
                }).contains("malformed"));
    }

    void otherFilesAreRefusedByName() {
        MadeUpRecording().write(file_);
        std::string newer = readFile(file_);
        newer[magic.size()] = 3;
        for (const auto& [bytes, words] : {std::pair(newer, "version 3, from a newer"),
                                           {"", "no samples"},
                                           {"{\"cpus\": []}", "not a Core Shield recording"}}) {
            replaceWith(bytes);
            QVERIFY2(errorOf([this] { Recording{file_}; }).contains(words), words);
        }
        QVERIFY(errorOf([] { Recording{"/dev/zero"}; }).contains("device"));
        QVERIFY(errorOf([] { Recording{"/nonexistent"}; }).contains("No such file"));
    }

    void nothingIsOverwrittenByMistake() {
        replaceWith("my thesis");
        QVERIFY(errorOf([this] {
                    MadeUpRecording().write(file_);
                }).contains("something other than a recording"));
        QCOMPARE(readFile(file_), "my thesis");
        replaceWith("");
        MadeUpRecording{.name = "first"}.write(file_);
        folder_.write("one.csrec.old", "my notes");
        QVERIFY(errorOf([this] {
                    MadeUpRecording().write(file_);
                }).contains(".old holds something other"));
        std::filesystem::remove(file_.native() + ".old");
        QVERIFY(Recording(file_).access().mode == 0600);
        MadeUpRecording{.name = "second"}.write(file_);
        QCOMPARE(Recording(file_.native() + ".old").header().label, "first");
        const Digest digest(file_);
        QVERIFY(errorOf([&] {
                    report::save(digest, {{file_, report::csvFormat}}, [] { return false; }, {});
                }).contains("would be lost"));

        const FakeRoot other;
        const std::string earlier = textOf(digest, report::writeCsv).substr(0, 500);
        other.write("table.csv", earlier);
        QVERIFY(errorOf([&] {
                    report::save(digest, {{other.path() / "table.csv", report::csvFormat}},
                                 [] { return true; }, {});
                }).contains("Stopped"));
        QCOMPARE(readFile(other.path() / "table.csv"), earlier);
        QCOMPARE(listFolder(other.path()).size(), 1U);
    }

    void aRecordingWithoutSamplesDisplacesNothing() {
        MadeUpRecording made;
        made.write(file_);
        const std::string earlier = readFile(file_);
        const auto names = listFolder(folder_.path());
        Recorder recorder(file_, made.header(), {});
        QVERIFY(errorOf([&] { Recorder::check(file_); }).contains("in use"));
        recorder.finish();
        QVERIFY(recorder.failure() && readFile(file_) == earlier);
        QVERIFY(std::ranges::is_permutation(listFolder(folder_.path()), names));
    }

    void whatIsMadeFromTwoFilesIsForThoseWhoMayReadBoth() {
        const auto both = [](Access one, Access other) {
            const Access access = one & other;
            return std::pair(access.mode, access.group.value_or(0));
        };
        QVERIFY(both({0640, 7}, {0644, 8}) == std::pair(0640U, 7U));
        QVERIFY(both({0640, 7}, {0660, 7}) == std::pair(0640U, 7U));
        QCOMPARE(both({0640, 7}, {0640, 8}).first, 0600U);
        QCOMPARE(both({}, Access::ownerOnly()).first, 0600U);
    }

    void aRangeIsNamedInSeconds() {
        MadeUpRecording().write(file_);
        for (const auto& [range, seconds] : {std::pair("@1-3", 2U),
                                             {"@-1", 1U},
                                             {"@ 1 - ", 3U},
                                             {"@0-99", 4U},
                                             {"@1.1-1.2", 1U},
                                             {"@-", 4U},
                                             {"@1s-3s", 2U},
                                             {"@start", 2U},
                                             {"@HOG", 2U}}) {
            QCOMPARE(Digest(file_.native() + range).total.cpus.at(0).intervalNs,
                     seconds * 1'000'000'000ULL);
        }
        QCOMPARE(Digest(file_.native() + "@1-3").name(), "one.csrec@1-3");
        for (const char* range :
             {"@3-1", "@5-6", "@2", "@", "@a-b", "@nan-2", "@1-nan", "@inf-inf", "@1-2-3"}) {
            QVERIFY2(errorOf([&] {
                         Digest{file_.native() + range};
                     }).contains("from 0 to 4, as in @0-2, or a mark: Start, hog"),
                     range);
        }
    }

    void comparisonIsByRate() {
        MadeUpRecording().write(file_);
        const auto comparison = report::Comparison::of(Digest(file_.native() + "@1-2"),
                                                       Digest(file_.native() + "@2-4"));
        const auto row = [](const html::Rows& rows, const char* label) {
            return *std::ranges::find(rows, label, [](const auto& each) { return each[0]; });
        };
        using Row = std::vector<std::string>;
        QCOMPARE(row(comparison.figureRows(), "Hard IRQs a second"),
                 Row({"Hard IRQs a second", "270", "270", "about the same"}));
        QCOMPARE(row(comparison.figureRows(), "Worst interruption")[1], "7.00 ms");
        QVERIFY(row(comparison.figureRows(), "Worst interruption")[3].ends_with("× less"));
        QCOMPARE(row(comparison.causeRows(), "hog"), Row({"hog", "3.50 ms", "0 ns", "gone"}));
    }

    void idleTimeDilutesNoComparison() {
        const Path other = folder_.path() / "idle.csrec";
        MadeUpRecording{.spikeSample = 99}.write(file_);
        MadeUpRecording{.spikeSample = 99, .idleFromSample = 20}.write(other);
        const auto comparison =
            report::Comparison::of(Digest(file_.native() + "@0-2"), Digest(other));
        for (const char* id : {"stolen_a_second_ns", "interruptions_rate"}) {
            const report::Figure& figure =
                *std::ranges::find(comparison.figures, id, &report::Figure::id);
            QCOMPARE(figure.after.value_or(0), figure.before.value_or(1));
        }
        QCOMPARE(comparison.causes.at(0).after.value_or(0),
                 comparison.causes[0].before.value_or(1));
        QVERIFY(comparison.caveats.at(0).starts_with(
            "The workload was ready to run for 100.00% of the time before, and 50.00% after."));
        QVERIFY(report::Comparison::of(Digest(file_), Digest(other.native() + "@2-4"))
                    .caveats.at(0)
                    .starts_with("Not comparable"));
    }

    void missesAreInEachReport() {
        MadeUpRecording{.hasDeadline = true}.write(file_);
        const Digest digest(file_);
        const QString page = textOf(digest, report::writePage).c_str();
        for (const char* words :
             {"5 of 4,000 cycles missed", "Lock, let go by hog", "SCHED_OTHER nice -5",
              "priority inversion", "hog (loop.c:12)", "interruptions: 5 of 2,481"}) {
            QVERIFY2(page.contains(words), words);
        }
        QVERIFY(QString(textOf(digest, report::writeCsv).c_str())
                    .section(u'\n', 25, 25)
                    .endsWith(",100,1"));
        const auto comparison = report::Comparison::of(Digest(file_.native() + "@1-2"),
                                                       Digest(file_.native() + "@2-4"));
        using Row = std::vector<std::string>;
        QVERIFY(contains(comparison.missRows(),
                         Row({"Lock, let go by hog", "0.10%", "0.00%", "gone"})));
        QVERIFY(contains(comparison.figureRows(),
                         Row({"Cycles that missed the deadline", "0.20%", "0.10%", "2.0× less"})));
    }

    void perfettosOwnTraceProcessorFindsTheMisses() {
        const QString processor = QStandardPaths::findExecutable("trace_processor_shell");
        if (processor.isEmpty()) {
            QSKIP("No package has Perfetto's trace_processor_shell. Build it, and put it in PATH.");
        }
        MadeUpRecording{.hasDeadline = true}.write(file_);
        folder_.write("trace.json", textOf(Digest(file_), report::writeTrace));
        folder_.write("query.sql",
                      "select miss.dur, part.name, part.dur from slice part join slice miss on "
                      "part.parent_id = miss.id where miss.name = 'Miss' and "
                      "extract_arg(miss.arg_set_id, 'args.cause') = 'lock' order by part.ts");
        QProcess query;
        query.setWorkingDirectory(folder_.path().c_str());
        query.start(processor, {"--query-file", "query.sql", "trace.json"});
        QVERIFY(query.waitForFinished() && query.exitCode() == 0);
        QCOMPARE(query.readAllStandardOutput().trimmed().split('\n').mid(1),
                 QByteArrayList({R"(20000000,"Lock, let go by hog",18000000)",
                                 R"(20000000,"Its own work",2000000)"}));
    }

    void namesStayText_data() {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QString>("cell");
        QTest::newRow("markup") << QByteArray("<b>x'&") << ",<b>x'&,";
        QTest::newRow("formula") << QByteArray("=1+1") << ",'=1+1,";
        QTest::newRow("second cell") << QByteArray("a;=1,\"b") << R"(,"a;=1,""b",)";
        QTest::newRow("escapes") << QByteArray("\x1b[2J\n\xff") << R"(,\x1b[2J\x0a\xff,)";
    }

    void namesStayText() {
        QFETCH(QByteArray, name);
        QFETCH(QString, cell);
        MadeUpRecording{.name = name.toStdString(), .hasDeadline = true}.write(file_);
        const Digest digest(file_);
        const std::string shown = printable(name.toStdString());
        for (const std::string& page :
             {textOf(digest, report::writePage), report::pageOf(digest, digest)}) {
            QXmlStreamReader reader(page.c_str());
            int places = 0;
            while (!reader.atEnd()) {
                reader.readNext();
                QVERIFY(reader.name() != u"b" && !reader.attributes().hasAttribute("src"));
                places += reader.text().contains(QString::fromStdString(shown)) ? 1 : 0;
            }
            QVERIFY2(!reader.hasError() && places >= 3, qPrintable(reader.errorString()));
        }
        const QString table = textOf(digest, report::writeCsv).c_str();
        QCOMPARE(table.count(u'\n'), 81);
        QVERIFY2(table.contains(cell + cell.mid(1)), qPrintable(table.section(u'\n', 26, 26)));
        const Json events = Json::parse(textOf(digest, report::writeTrace))["traceEvents"];
        QCOMPARE(std::ranges::count_if(events,
                                       [&](const Json& each) {
                                           return each["name"] == shown &&
                                                  each.value("dur", 0.0) == 7000;
                                       }),
                 1);
    }

    void aFullDiskEndsItInOnePiece() {
        rlimit before{};
        getrlimit(RLIMIT_FSIZE, &before);
        const rlimit small{100'000, before.rlim_max};
        QVERIFY(std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &small) == 0);
        const QString error = errorOf([this] { MadeUpRecording{.seconds = 60}.write(file_); });
        setrlimit(RLIMIT_FSIZE, &before);
        QVERIFY2(error.contains("File too large") && error.contains("holds the first"),
                 qPrintable(error));
        QVERIFY(Digest(file_).merged.intervalNs > 0 && Recording(file_).flaws().size() == 1);
    }
};

QTEST_GUILESS_MAIN(RecordingTest)
#include "tst_recording.moc"
