#include "cli/commands.h"
#include "common/text.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace coreshield {

void warn(std::string_view text) {
    fmt::print(stderr, "core-shieldctl: {}\n", text);
}

namespace {

using Command = int (*)(const Options&);

constexpr const char* cpusHelp = "CPUs, such as 3 or 2-3,6";

[[noreturn]] void rejectValue(const char* option, const std::string& text, const char* wanted) {
    throw Error(ErrorKind::InvalidArgument,
                fmt::format("{} takes {}, not \"{}\".", option, wanted, printable(text, 40)));
}

/// CLI11 would read 010 as octal, and take "nan" for a duration, so numbers are parsed here.
class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "core-shieldctl " CORE_SHIELD_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer(
            "Exit status: 0 done, 1 failed, 2 bad usage, 3 not authorized. \"run\" otherwise "
            "returns its command's.");

        auto& monitor = addReport("monitor", monitorCommand,
                                  "Watch CPUs live, then sum up who took their time");
        addCpus(monitor, "--cpus")->required();
        addDuration(monitor);
        addWorkload(monitor);
        addCpus(addReport("protect", protectCommand, "Keep other programs off CPUs until released"),
                "LIST")
            ->required();
        addCpus(addReport("release", releaseCommand, "Undo the protection of LIST, or of all CPUs"),
                "LIST");
        addReport("status", statusCommand, "Show what is protected, and what noise remains");
        addReport("intruders", intrudersCommand, "List the programs that tried a protected CPU");

        auto& run = add("run", runCommand, "Run a command on protected CPUs, then release them");
        addCpus(run, "--cpus")->required();
        run.add_option("COMMAND", options_.command, "The command and its arguments, after --")
            ->required();
        run.positionals_at_end();

        auto& spin = add("spin", spinCommand, "Keep a CPU busy, as a workload to try things with");
        addCpus(spin, "--cpus");
        addDuration(spin);
    }

    int run(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            throw Error(ErrorKind::InvalidArgument,
                        fmt::format("{}. See --help.", printable(error.what())));
        }
        if (chosen_ == nullptr) {
            fmt::print(stderr, "{}", app_.help());
            return exitBadUsage;
        }
        return chosen_(options_);
    }

private:
    CLI::App& add(const char* name, Command command, const char* summary) {
        return *app_.add_subcommand(name, summary)->callback([this, command] {
            chosen_ = command;
        });
    }

    CLI::App& addReport(const char* name, Command command, const char* summary) {
        CLI::App& app = add(name, command, summary);
        app.add_flag("--json", options_.json, "Print one JSON document");
        return app;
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

    void addDuration(CLI::App& app) {
        const auto parse = [this](const std::string& text) {
            options_.seconds = toNumber<double>(trimmed(text)).value_or(0);
            if (!(options_.seconds > 0 && options_.seconds <= 1e9)) {
                rejectValue("--duration", text, "a number of seconds above 0, such as 10 or 0.5");
            }
        };
        app.add_option_function<std::string>("--duration", parse,
                                             "Stop after this many seconds (default: at Ctrl-C)")
            ->type_name("S");
    }

    void addWorkload(CLI::App& app) {
        const auto parse = [this](const std::string& text) {
            options_.workload = toNumber<Pid>(trimmed(text)).value_or(0);
            if (options_.workload == 0) {
                rejectValue("--workload", text, "a process ID");
            }
        };
        app.add_option_function<std::string>(
               "--workload", parse,
               "Measure this process's stolen time (default: what is admitted)")
            ->type_name("PID");
    }

    CLI::App app_{"See what disturbs a CPU core, and keep it off.", "core-shieldctl"};
    Options options_;
    Command chosen_ = nullptr;
};

} // namespace
} // namespace coreshield

int main(int argc, char** argv) {
    using namespace coreshield;
    try {
        spdlog::set_default_logger(spdlog::stderr_logger_st("core-shieldctl"));
        const int status = CommandLine().run(argc, argv);
        if (std::fflush(stdout) != 0) {
            throw Error::system("Cannot write the output");
        }
        return status;
    } catch (const std::exception& exception) {
        const Error error = Error::from(exception);
        warn(error.what());
        if (error.isAboutAuthorization()) {
            return exitNotAuthorized;
        }
        return error.kind() == ErrorKind::InvalidArgument ? exitBadUsage : exitFailed;
    }
}
