#include "cli/console.h"

#include "base/error.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace coreshield::console {
namespace {

int firstFailure = 0; // An errno of standard output.
bool pipeSignalIsIgnored = false;

void noteFailure(std::FILE* stream) {
    if (stream == stdout && firstFailure == 0 && std::ferror(stdout) != 0) {
        firstFailure = errno;
    }
}

/// A handler ends at exec, so a command under `run` gets the signal as this program got it. Returns
/// whether that was ignored.
bool makePlainError(int signal) {
    const bool wasIgnored = std::signal(signal, [](int) {}) == SIG_IGN;
    if (wasIgnored) {
        (void)std::signal(signal, SIG_IGN);
    }
    return wasIgnored;
}

} // namespace

void open() {
    // Otherwise a recording or the bus would get the number of a closed stream, and with it the
    // text.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) {
            ::open("/dev/null", O_RDONLY | O_CLOEXEC);
        }
    }
    pipeSignalIsIgnored = makePlainError(SIGPIPE);
    makePlainError(SIGXFSZ);
}

void close() {
    flush();
    if (hasFailed()) {
        throw Error::system("Cannot write the output", firstFailure);
    }
}

void endIfReaderLeft() {
    if (!pipeSignalIsIgnored && hasReaderLeft()) {
        (void)std::signal(SIGPIPE, SIG_DFL);
        (void)std::raise(SIGPIPE);
    }
}

void write(std::FILE* stream, std::string_view text) {
    if (stream == stderr) {
        flush(); // The two may share a file.
    }
    (void)std::fwrite(text.data(), 1, text.size(), stream);
    noteFailure(stream);
}

void flush() {
    (void)std::fflush(stdout);
    noteFailure(stdout);
}

bool hasFailed() {
    return firstFailure != 0;
}

bool hasReaderLeft() {
    struct stat output{};
    pollfd state{.fd = STDOUT_FILENO};
    return firstFailure == EPIPE ||
           (fstat(STDOUT_FILENO, &output) == 0 &&
            (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode)) && poll(&state, 1, 0) > 0);
}

} // namespace coreshield::console
