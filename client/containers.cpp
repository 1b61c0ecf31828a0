#include "client/containers.h"

#include "base/text.h"
#include "base/translation.h"
#include "client/child_process.h"
#include "system/units.h"

#include <fcntl.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// Empty if the tool is not there, or fails.
std::string inspectContainer(const char* tool, const std::string& name) {
    Pipe output = Pipe::open();
    ChildProcess child(tool, 0, [&] {
        dup2(output.writer.get(), STDOUT_FILENO);
        if (const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC); nothing >= 0) {
            dup2(nothing, STDERR_FILENO);
        }
        execlp(tool, tool, "container", "inspect", "--format={{.Id}}", "--", name.c_str(), nullptr);
    });
    output.writer = {};
    std::string id(256, '\0');
    id.resize(static_cast<std::size_t>(
        std::max<ssize_t>(TEMP_FAILURE_RETRY(read(output.reader.get(), id.data(), id.size())), 0)));
    child.end(0);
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
