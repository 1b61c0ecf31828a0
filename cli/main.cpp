#include "base/error.h"
#include "base/fields.h"
#include "base/rows.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/self_description.h"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace coreshield {

void warn(std::string_view text) {
    console::print(stderr, "core-shieldctl: {}\n", text);
}

namespace {

using Command = int (*)(const Options&);

constexpr const char* cpusHelp = "CPUs, such as 3 or 2-3,6";
constexpr const char* cpusToProtectHelp =
    "CPUs, such as 3 or 2-3,6; auto or auto:N picks whole cores";

[[noreturn]] void rejectValue(const char* option, const std::string& text, const char* wanted) {
    throw Error(ErrorKind::InvalidArgument, "{} takes {}, not \"{}\".", option, wanted,
                printable(text, 40));
}

/// CLI11 would read 010 as octal, and take "nan" for a duration, so numbers are parsed here.
class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "core-shieldctl " CORE_SHIELD_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer("Exit status: 0 done, 1 failed, 2 bad usage, 3 not authorized, 4 over budget. "
                    "\"run\" otherwise returns its command's.");

        addMonitor();
        addRecordingCommands();

        auto& probe = addReport("probe", probeCommand,
                                "Spin on a CPU, and explain each gap in the loop's own clock");
        addCpus(probe, "--cpus")->description("The one CPU to spin on")->required();
        addDuration(probe);
        addThreshold(probe, "The shortest gap that counts (default: 1us)");
        CLI::Option* period =
            addTime(probe, "--period", options_.periodNs,
                    "Sleep, and time a wake-up this often. The threshold is then 100us by default");
        addId(probe, "--priority", options_.priority, "Wake as SCHED_FIFO, with this priority",
              "a priority from 1 to 99")
            ->type_name("N")
            ->needs(period);
        probe.add_flag("--alone", options_.alone,
                       "Measure without the helper, and explain nothing");

        auto& protect =
            addReport("protect", protectCommand, "Keep other programs off CPUs until released");
        addCpus(protect, "LIST")->description(cpusToProtectHelp)->required();
        protect.add_flag("--dry-run", options_.dryRun,
                         "List what would change, and change nothing");
        protect.add_flag("--keep", options_.keep,
                         "Admit what is pinned there now, as the workload");
        addProtectOptions(protect);
        addCpus(addReport("release", releaseCommand, "Undo the protection of LIST, or of all CPUs"),
                "LIST");
        addReport("status", statusCommand, "Show what is protected, and what noise remains");
        addReport("intruders", intrudersCommand, "List the programs that tried a protected CPU");

        auto& admit =
            add("admit", admitCommand, "Give protected CPUs to a workload that is running");
        addCpus(admit, "--cpus")->required();
        addTasks(admit);
        addUnitContainerAndVm(admit);
        auto& withdraw =
            add("withdraw", withdrawCommand, "Take a workload off its CPUs, which stay protected");
        addTasks(withdraw);
        addUnitContainerAndVm(withdraw);
        addReport("vms", vmsCommand, "List the VMs that run here, and their vCPU threads");
        addId(add("allow", allowCommand, "Admit an intruder to the CPUs that it asked for"), "PID",
              options_.task.pid, "As \"intruders\" lists it")
            ->required()
            ->type_name("");

        auto& run = add("run", runCommand, "Run a command on protected CPUs, then release them");
        addCpus(run, "--cpus")->description(cpusToProtectHelp)->required();
        addProtectOptions(run);
        run.add_option_function<std::string>(
               "--budget",
               [this](const std::string& text) { options_.budget = Budget::parse(text); },
               "Exit with 4 if it meets more noise than any "
               "of\nlongest=50us,stolen=0.1%,switches=0,late=1ms")
            ->type_name("LIMITS");
        addMissOptions(run);
        addRecording(run);
        addFile(run, "--json-out", options_.jsonFile,
                "Write what it met as JSON, as \"monitor --json\" does");
        run.add_option("COMMAND", options_.command, "The command and its arguments, after --")
            ->required();
        run.positionals_at_end();

        addBench();
        addRuleCommands();
        addDiagnosticCommands();

        auto& lab = addReport("lab", labCommand,
                              "Measure a spinner alone, among rivals, and shielded from them");
        addCpus(lab, "--cpus")->description("The one CPU to use (default: the recommended one)");
        addDuration(lab)->description("Seconds for each of the three steps, 2 to 30 (default: 10)");
        addFile(lab, "--html", options_.page, "Also save the result as one HTML page");
        addRecording(lab);
        addLesson(lab, "Run a short lesson instead")->excludes("--html")->excludes("--duration");

        auto& spin = add("spin", spinCommand, "Keep a CPU busy, as a workload to try things with");
        addCpus(spin, "--cpus");
        addDuration(spin);
        addLesson(spin, "Be the program of a lesson instead")
            ->needs("--cpus")
            ->excludes("--duration");
    }

    int run(int argc, char** argv) {
        if (const auto text = selfDescription(app_, {argv + std::min(argc, 1), argv + argc})) {
            console::print("{}", *text);
            return exitDone;
        }
        try {
            parseAsTyped({argv + std::min(argc, 1), argv + argc});
        } catch (const CLI::Success& request) {
            std::ostringstream text;
            app_.exit(request, text);
            console::print("{}", text.str());
            return exitDone;
        } catch (const CLI::ParseError& error) {
            const bool isStray = app_.got_subcommand("bench") && error.get_name() == "ExtrasError";
            throw Error(ErrorKind::InvalidArgument, "{}. {}", printable(error.what()),
                        isStray
                            ? "Put a command in quotes together with its arguments. --help lists "
                              "which of hyperfine's options there are."
                            : "See --help.");
        }
        if (chosen_ == nullptr) {
            console::print(stderr, "{}", app_.help());
            return exitBadUsage;
        }
        return chosen_(options_);
    }

private:
    /// CLI11 would take a command's word in brackets for a list, and split it. So such a word
    /// passes with a NUL behind it, which no argument can have.
    void parseAsTyped(std::vector<std::string> words) {
        for (std::string& word : words) {
            word.append(word.starts_with('[') ? 1 : 0, '\0');
        }
        for (std::vector<CLI::App*> apps{&app_}; !apps.empty();) {
            CLI::App* app = apps.back();
            apps.pop_back();
            append(apps, app->get_subcommands([](CLI::App*) { return true; }));
            for (CLI::Option* option : app->get_options([](CLI::Option*) { return true; })) {
                option->transform(
                    [](const std::string& word) { return word.substr(0, word.find('\0')); });
            }
        }
        std::ranges::reverse(words);
        app_.parse(words);
    }

    /// The innermost command is called back first.
    CLI::App& add(const char* name, Command command, const char* summary,
                  CLI::App* parent = nullptr) {
        return *(parent != nullptr ? parent : &app_)
                    ->add_subcommand(name, summary)
                    ->callback(
                        [this, command] { chosen_ = chosen_ != nullptr ? chosen_ : command; });
    }

    CLI::App& addReport(const char* name, Command command, const char* summary,
                        CLI::App* parent = nullptr) {
        CLI::App& app = add(name, command, summary, parent);
        app.add_flag_callback(
            "--json", [this] { options_.json = true; }, "Print one JSON document");
        return app;
    }

    static CLI::Option* addFile(CLI::App& app, const char* name, std::optional<std::string>& file,
                                const char* help) {
        const auto keep = [name, &file](const std::string& text) {
            if (text.starts_with("--")) {
                rejectValue(name, text, "a file's name");
            }
            file = text;
        };
        return app.add_option_function<std::string>(name, keep, help)->type_name("FILE");
    }

    void addTasks(CLI::App& app) {
        addId(app, "--pid", options_.task.pid, "A process, with its future children");
        addId(app, "--tid", options_.task.tid, "One thread; the others stay on the other CPUs")
            ->type_name("TID");
    }

    void addUnitContainerAndVm(CLI::App& app) {
        app.add_option("--unit", options_.unit, "All of a systemd service or scope")
            ->type_name("NAME");
        app.add_option("--container", options_.container, "All of a podman or docker container")
            ->type_name("NAME|ID");
        app.add_option("--vm", options_.vm,
                       "Each vCPU of a VM, one to a core; its other threads stay off")
            ->type_name("NAME|PID");
    }

    void addRecording(CLI::App& app) {
        CLI::Option* file = addFile(app, "--record", options_.recording,
                                    "Also record it, for the window, \"report\" and \"compare\"");
        app.add_option("--label", options_.label, "Say in the recording what it is of")
            ->type_name("TEXT")
            ->needs(file);
    }

    void addMonitor() {
        auto& monitor = addReport("monitor", monitorCommand,
                                  "Watch CPUs live, then sum up who took their time");
        addCpus(monitor, "--cpus")
            ->description(fmt::format("{}. Only --pipewire can do without", cpusHelp));
        addDuration(monitor);
        CLI::Option* workload =
            addId(monitor, "--workload", options_.workload,
                  "Measure this process and its children (default: what is admitted)");
        monitor.add_flag("--interruptions", options_.interruptions,
                         "Explain each of the workload's interruptions. Needs a password");
        addThreshold(monitor, "The same, with a timeline of each from this length (default: 10us)");
        CLI::Option* deadline =
            addTime(monitor, "--deadline", options_.deadlineNs,
                    "Explain each cycle of its loop that takes longer. Needs a password");
        CLI::Option* pipewire =
            monitor
                .add_flag("--pipewire", options_.pipewire,
                          "Count and explain the xruns of your PipeWire. Needs a password")
                ->excludes(workload)
                ->excludes(deadline);
        addMissOptions(monitor);
        monitor.add_flag("--starts", options_.starts,
                         "List each program that starts, on any CPU. Needs a password");
        monitor.add_flag("--vms", options_.vms,
                         "Count and time the exits of KVM's guests. Needs a password");
        addRecording(monitor);
        monitor
            .add_option("COMMAND", options_.command,
                        "After --, a command to start on those CPUs, as the workload")
            ->excludes(workload)
            ->excludes(pipewire);
        monitor.positionals_at_end();
    }

    void addBench() {
        bench::Plan& plan = options_.bench;
        auto& bench = addReport("bench", benchCommand,
                                "Time commands on a protected core, and name what disturbed a run");
        addCpus(bench, "--cpus")
            ->description(fmt::format("{} (default: the best core)", cpusToProtectHelp));
        addId(bench, "-r,--runs", plan.runs,
              "Undisturbed runs of each (default: 10, or enough for 3 s)",
              "a number of runs above 0")
            ->type_name("N");
        bench
            .add_option_function<std::string>(
                "-w,--warmup",
                [&plan](const std::string& text) {
                    const auto runs = toNumber<std::uint32_t>(trimmed(text));
                    if (!runs) {
                        rejectValue("--warmup", text, "a number of runs");
                    }
                    plan.warmup = *runs;
                },
                "Runs of each that come first, and are not measured")
            ->type_name("N");
        bench
            .add_option("-p,--prepare", plan.prepare,
                        "Run this before each run, on another CPU. Once, or once for each")
            ->type_name("CMD")
            ->allow_extra_args(false);
        bench
            .add_option("-n,--command-name", plan.names,
                        "A name for the next command that has none")
            ->type_name("NAME")
            ->allow_extra_args(false);
        bench.add_option("-s,--setup", plan.setup, "Run this once at first, on another CPU")
            ->type_name("CMD");
        bench.add_option("-c,--cleanup", plan.cleanup, "Run this once at the end")
            ->type_name("CMD");
        CLI::Option* shell =
            bench.add_option("-S,--shell", plan.shell, "The shell, or none (default: sh)")
                ->type_name("SHELL");
        bench
            .add_flag_callback(
                "-N,--no-shell", [&plan] { plan.shell = "none"; }, "The same as --shell none")
            ->excludes(shell);
        bench.add_flag("-i,--ignore-failure", plan.ignoresFailure,
                       "Go on if a command's status is not 0");
        bench.add_flag("--show-output", plan.showsOutput, "Let the commands print");
        addTime(bench, "--timeout", plan.timeoutNs, "End the benchmark if a run takes longer");
        bench.add_flag("--no-protect", plan.onlyObserves, "Only observe");
        bench.add_flag("--against-unprotected", plan.againstUnprotected,
                       "Also run unprotected, and show what protection does");
        addFile(bench, "--export-json", options_.jsonFile,
                "Write the results as hyperfine does, with each run");
        addFile(bench, "--export-csv", options_.csv,
                "Write a row for each command, as hyperfine does");
        addFile(bench, "--export-markdown", options_.markdown, "Write a table, as hyperfine does");
        addProtectOptions(bench);
        bench.add_option("COMMAND", plan.commands, "Each in quotes, with its arguments")
            ->required();
    }

    CLI::Option* addLesson(CLI::App& app, const char* help) {
        const std::string names = fmt::to_string(fmt::join(namesOf(lessons::Lesson{}), ", "));
        const auto parse = [this, names](const std::string& text) {
            options_.lesson = enumNamed<lessons::Lesson>(lowerCase(trimmed(text)));
            if (!options_.lesson) {
                rejectValue("--lesson", text, ("one of " + names).c_str());
            }
        };
        return app
            .add_option_function<std::string>("--lesson", parse,
                                              fmt::format("{}:\n{}", help, names))
            ->type_name("NAME");
    }

    void addMissOptions(CLI::App& app) {
        app.add_option("--thread", options_.thread,
                       "The threads that have the deadline (default: the fastest loops)")
            ->type_name("NAME|TID");
        app.add_flag("--stacks", options_.stacks, "Show where in the code each miss happened");
        addTime(app, "--keep", options_.keepNs,
                "Record only this much before each miss, up to 10min");
    }

    void addRecordingCommands() {
        const auto addSource = [this](CLI::App& app, const char* name, std::size_t place) {
            app.add_option(name, options_.sources.at(place),
                           "A recording, or a stretch of it: FILE@10-20 in seconds, or FILE@MARK")
                ->required()
                ->type_name("");
        };
        auto& report = addReport("report", reportCommand, "Sum up a recording, or convert it");
        addSource(report, "RECORDING", 0);
        addFile(report, "--html", options_.page,
                "Write one HTML page with charts; - is standard output");
        addFile(report, "--csv", options_.csv, "Write a row for each CPU in each sample");
        addFile(report, "--perfetto", options_.perfetto, "Write a trace for ui.perfetto.dev");

        auto& compare = addReport("compare", compareCommand, "Set two recordings side by side");
        addSource(compare, "BEFORE", 0);
        addSource(compare, "AFTER", 1);
        addFile(compare, "--html", options_.page, "Write one HTML page; - is standard output");
    }

    void addDiagnosticCommands() {
        auto& doctor = addReport("doctor", doctorCommand,
                                 "Find what in this machine's set-up works against a quiet core");
        CLI::Option* cpus =
            addCpus(doctor, "--cpus")
                ->description(
                    "The CPUs to advise on (default: those protected, or the recommended core)");
        CLI::Option* audit =
            doctor.add_flag("--audit", options_.audit,
                            "Also rank the audit rules, and time a system call. Needs a password");
        addFile(doctor, "--root", options_.root,
                "Examine a copy of another machine's /proc and /sys")
            ->type_name("DIR")
            ->excludes(audit);
        addFile(doctor, "--capture", options_.capture,
                "Make such a copy, for a bug report, and examine nothing")
            ->type_name("DIR")
            ->expected(0, 1)
            ->default_str("core-shield-capture")
            ->excludes(cpus)
            ->excludes(audit)
            ->excludes("--json");

        auto& overhead = addReport("overhead", overheadCommand,
                                   "Measure what Core Shield itself takes. Needs a password");
        addCpus(overhead, "--cpus")
            ->description("Watch these meanwhile (default: measure what runs already)");
        addDuration(overhead)->description("Seconds to measure, 0.1 to 60 (default: 5)");

        auto& calls = addReport("hypercalls", hypercallsCommand,
                                "Time trips to the hypervisor, from a tiny VM of its own");
        addCpus(calls, "--cpus")->description("The one CPU to run on")->required();
        CLI::Option* campaign = addFile(calls, "--campaign", options_.campaign,
                                        "The calls to make (default: poll-irq, 10,000 times)");
        calls
            .add_option("--log", options_.log,
                        "nothing, results, durations (the default) or timestamps")
            ->type_name("WHAT");
        addFile(calls, "--csv", options_.csv, "Also write a row for each call");
        addDuration(calls)->description(
            "End the VM if it is not done after this many seconds (default: 60)");
        calls
            .add_flag("--cpuid", options_.cpuid,
                      "Make no VM, and time this machine's own exits with CPUID")
            ->excludes(campaign);
    }

    void addRuleCommands() {
        auto& rules = addReport("rules", listRulesCommand, "List or change the saved rules");
        rules.require_subcommand(0, 1);
        addReport("list", listRulesCommand, "List them, and say why any is not in effect", &rules);

        auto& protect =
            addReport("protect", protectRuleCommand, "Protect CPUs now and at every boot", &rules);
        addCpus(protect, "LIST")->description(cpusToProtectHelp)->required();
        addProtectOptions(protect);

        auto& admit =
            addReport("admit", admitRuleCommand,
                      "Admit a workload whenever it starts. This grants its user the CPUs", &rules);
        addCpus(admit, "--cpus")->required();
        admit.add_option("--user", options_.user, "Who runs it (default for a PROGRAM: you)")
            ->type_name("USER");
        admit.add_option("--thread", options_.thread, "Admit only the threads that take this name")
            ->type_name("NAME");
        admit.add_option("PROGRAM", options_.executable, "Its path, or its name in $PATH")
            ->type_name("");
        addUnitContainerAndVm(admit);
        admit.add_flag("--while-running", options_.whileRunning,
                       "Protect the CPUs when it starts, and release them when it ends");

        addId(addReport("remove", removeRuleCommand, "Remove a rule, and release what it protected",
                        &rules),
              "NUMBER", options_.ruleNumber, "As \"rules\" lists it", "a rule's number")
            ->required()
            ->type_name("");
    }

    void addProtectOptions(CLI::App& app) {
        for (const OptionText& text : optionTexts) {
            const auto choose = [this, option = text.option] {
                auto& chosen = options_.protection;
                chosen.insert(std::ranges::lower_bound(chosen, option), option);
            };
            app.add_flag_callback(fmt::format("--{}", nameOf(text.option)), choose,
                                  fmt::format("{}.\nCost: {}", text.effect, text.cost));
        }
    }

    CLI::Option* addCpus(CLI::App& app, const char* name) {
        const auto keep = [this](const CLI::results_t& words) {
            options_.cpus = fmt::to_string(fmt::join(words, " "));
            return true;
        };
        CLI::Option* option = app.add_option(name, keep, cpusHelp);
        // systemd's "1 2" may come unquoted.
        return name[0] == '-' ? option->type_name("LIST")
                              : option->expected(1, -1)->allow_extra_args();
    }

    CLI::Option* addDuration(CLI::App& app) {
        const auto parse = [this](const std::string& text) {
            options_.seconds = toNumber<double>(trimmed(text)).value_or(0);
            if (!(options_.seconds > 0 && options_.seconds <= 1e9)) {
                rejectValue("--duration", text, "a number of seconds above 0, such as 10 or 0.5");
            }
        };
        return app
            .add_option_function<std::string>("--duration", parse,
                                              "Stop after this many seconds (default: at Ctrl-C)")
            ->type_name("S");
    }

    void addThreshold(CLI::App& app, const char* help) {
        addTime(app, "--threshold", options_.thresholdNs, help, 0);
    }

    static CLI::Option* addTime(CLI::App& app, const char* name, std::optional<std::uint64_t>& ns,
                                const char* help, std::uint64_t leastNs = 1) {
        const auto parse = [=, &ns](const std::string& text) {
            ns = toDurationNs(text);
            if (!ns) {
                rejectValue(name, text, "a time with its unit, such as 50us or 2ms");
            } else if (*ns < leastNs) {
                rejectValue(name, text, "a time above 0");
            }
        };
        return app.add_option_function<std::string>(name, parse, help)->type_name("TIME");
    }

    static CLI::Option* addId(CLI::App& app, const char* name, std::uint32_t& id, const char* help,
                              const char* wanted = "a process ID") {
        const auto parse = [=, &id](const std::string& text) {
            id = toNumber<std::uint32_t>(trimmed(text)).value_or(0);
            if (id == 0) {
                rejectValue(std::string(split(name, ",").back()).c_str(), text, wanted);
            }
        };
        return app.add_option_function<std::string>(name, parse, help)->type_name("PID");
    }

    CLI::App app_{"See what disturbs a CPU core, and keep it off.", "core-shieldctl"};
    Options options_;
    Command chosen_ = nullptr;
};

} // namespace
} // namespace coreshield

int main(int argc, char** argv) {
    using namespace coreshield;
    console::open();
    try {
        spdlog::set_default_logger(spdlog::stderr_logger_st("core-shieldctl"));
        const int status = CommandLine().run(argc, argv);
        console::close();
        return status;
    } catch (const std::exception& exception) {
        const Error error = Error::from(exception);
        if (error.systemCode() == EPIPE) {
            console::endIfReaderLeft();
        }
        warn(error.what());
        if (error.isAboutAuthorization()) {
            return exitNotAuthorized;
        }
        return error.kind() == ErrorKind::InvalidArgument ? exitBadUsage : exitFailed;
    }
}
