// Standard output and standard error. Printing never throws: a reader that has left, or a full
// disk, must not keep a command from finishing its recording or releasing its cores.
#pragma once

#include <fmt/format.h>

namespace coreshield::console {

/// First thing in main().
void open();
/// Last thing. Throws if some output was lost.
void close();
/// If the reader has left, ends the process quietly by SIGPIPE, as a shell expects. Where SIGPIPE
/// is ignored, it returns.
void endIfReaderLeft();

void write(std::FILE* stream, std::string_view text);
void flush();
/// Whether some output was lost.
bool hasFailed();
/// Whether the output is a pipe or a socket that nobody reads any longer.
bool hasReaderLeft();

template <class... Values>
void print(std::FILE* stream, fmt::format_string<Values...> format, Values&&... values) {
    write(stream, fmt::format(format, std::forward<Values>(values)...));
}

template <class... Values>
void print(fmt::format_string<Values...> format, Values&&... values) {
    write(stdout, fmt::format(format, std::forward<Values>(values)...));
}

} // namespace coreshield::console
