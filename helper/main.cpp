#include "base/text.h"
#include "helper/protection/recovery.h"
#include "helper/service/service.h"

#include <fcntl.h>
#include <getopt.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/systemd_sink.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace coreshield;

namespace {

constexpr const char* runtimeFolder = "/run/core-shield";

constexpr const char* usage =
    R"(Usage: core-shield-helper [--trace-buffer KIB | --recover | --help | --version]

Core Shield's root service, org.coreshield.Helper1. D-Bus starts it on demand, and it exits when it
has no client, protection or rule. Use core-shield or core-shieldctl to talk to it.

  --trace-buffer KIB  the buffer of each traced CPU: a power of two from 4 to 65536 (default: 1024).
  --recover           undo every protection and exit. It needs no bus, and no helper may be running.
)";

void startLogging() {
    if (secure_getenv("JOURNAL_STREAM") != nullptr) {
        spdlog::set_default_logger(spdlog::systemd_logger_mt("core-shield-helper"));
    } else {
        spdlog::set_default_logger(spdlog::stderr_logger_mt("core-shield-helper"));
    }
}

/// Two helpers, as on a private bus beside the system's, must not share one journal.
FileDescriptor lockRuntimeFolder() {
    umask(022); // Clients read the partitions' cgroup files.
    mkdir(runtimeFolder, 0700);
    FileDescriptor folder(open(runtimeFolder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) {
        throw Error::system(fmt::format("Cannot open {}", runtimeFolder));
    }
    for (int tries = 0; tries < 100; ++tries) { // The last helper may still be exiting.
        if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
            return folder;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    throw Error(ErrorKind::Conflict, "Another core-shield-helper is running. Stop it first, with "
                                     "\"systemctl stop core-shield-helper\".");
}

struct Arguments {
    int action = 0; // The letter of an option; '?' for a mistake.
    std::uint32_t ringKib = 0;
};

Arguments parseArguments(int argc, char** argv) {
    constexpr std::array<option, 5> options{{{"trace-buffer", required_argument, nullptr, 't'},
                                             {"recover", no_argument, nullptr, 'r'},
                                             {"help", no_argument, nullptr, 'h'},
                                             {"version", no_argument, nullptr, 'v'},
                                             {}}};
    opterr = 0; // The usage is the only complaint.
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    const int action = getopt_long(argc, argv, "+h", options.data(), nullptr);
    const auto kib =
        action == 't' ? toNumber<std::uint32_t>(optarg).value_or(0) : Tracer::usualRingKib;
    const bool isGood = optind == argc && std::has_single_bit(kib) && kib >= 4 && kib <= 65536;
    return {isGood || action == 'h' ? action : '?', kib};
}

int flushed(int status) {
    if (std::fflush(stdout) != 0) {
        throw Error::system("Cannot write the output");
    }
    return status;
}

int recover() {
    const StarvationWatch starvation(runtimeFolder); // A real-time workload must not hold it up.
    const Recovery recovery = Recovery::run(Path(runtimeFolder) / "journal.json");
    if (!recovery.warning.empty()) {
        spdlog::warn("{}", recovery.warning);
    }
    fmt::print("{}\n", recovery.released.empty()
                           ? "There was nothing to release."
                           : fmt::format("Released {}.", recovery.released.label()));
    return flushed(recovery.warning.empty() ? 0 : 1);
}

} // namespace

int main(int argc, char** argv) {
    try {
        startLogging();
        const auto [action, ringKib] = parseArguments(argc, argv);
        if (action == 'v') {
            fmt::print("core-shield-helper {}\n", CORE_SHIELD_VERSION);
            return flushed(0);
        }
        if (action == 'h' || action == '?') {
            fmt::print(action == 'h' ? stdout : stderr, "{}", usage);
            return flushed(action == 'h' ? 0 : 2);
        }
        if (geteuid() != 0) {
            throw Error(ErrorKind::Failed,
                        action == 'r' ? "Recovery must run as root. Use sudo."
                                      : "The helper must run as root. D-Bus starts it by itself.");
        }
        const FileDescriptor lock = lockRuntimeFolder();
        if (action == 'r') {
            return recover();
        }
        return Service(runtimeFolder, ringKib).run() ? 0 : 1;
    } catch (const std::exception& exception) {
        spdlog::critical("{}", exception.what());
        return 1;
    }
}
