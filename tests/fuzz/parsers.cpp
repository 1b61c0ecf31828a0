#include "tests/fuzz/parsers.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#include <fmt/format.h>
#include <sys/mman.h>

namespace coreshield::fuzz {

std::span<const Parser* const> allParsers() {
    static constexpr std::array all{&cpuLists,  &commandLine, &proc,           &rules,
                                    &campaigns, &journal,     &recordingFiles, &recordingMessages};
    return all;
}

bool feed(const Parser& parser, std::string_view input) {
    try {
        parser.read(input);
        return true;
    } catch (const Error& error) {
        const std::string_view text = error.what();
        require(!text.empty() && printable(text, 2048) == text);
        return false;
    }
}

void require(bool holds, std::source_location where) {
    if (!holds) {
        fmt::print(stderr, "{}:{} does not hold.\n", where.file_name(), where.line());
        std::abort();
    }
}

std::string fileWith(std::string_view content) {
    static FileDescriptor file;
    file = FileDescriptor(memfd_create("input", MFD_CLOEXEC));
    require(writeAll(file, content));
    return fmt::format("/proc/self/fd/{}", file.get());
}

} // namespace coreshield::fuzz
