#include "client/containers.h"

#include "base/text.h"
#include "base/translation.h"
#include "system/units.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// Empty if the tool is not there, or fails.
std::string inspectContainer(const char* tool, const std::string& name) {
    std::array<std::string, 6> words{tool, "container", "inspect", "--format={{.Id}}", "--", name};
    std::array<char*, words.size() + 1> arguments{};
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    Pipe output = Pipe::open();
    posix_spawn_file_actions_t actions{};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output.writer.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, tool, &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        return {};
    }
    output.writer = {};
    std::string id(256, '\0');
    id.resize(static_cast<std::size_t>(
        std::max<ssize_t>(TEMP_FAILURE_RETRY(read(output.reader.get(), id.data(), id.size())), 0)));
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return id;
}

} // namespace

std::string containerIdOf(const std::string& nameOrId) {
    for (const char* tool : {"", "podman", "docker"}) {
        const auto id = attempt([&] {
            return checkedContainerId(
                *tool == '\0' ? nameOrId : inspectContainer(tool, std::string(trimmed(nameOrId))));
        });
        if (id.ok()) {
            return id.value();
        }
    }
    throw Error(
        ErrorKind::InvalidArgument,
        filled(translate("client", "Neither podman nor docker knows a container \"%1\" of yours. "
                                   "Check the name, or give its ID."),
               printable(nameOrId, 64)));
}

} // namespace coreshield
