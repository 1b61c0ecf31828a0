// The results in hyperfine's formats.
#pragma once

#include "recording/output_file.h"
#include "tools/bench/results.h"

namespace coreshield::bench {

struct Export {
    OutputFormat file;
    std::string (*textOf)(const Results&) = nullptr;
};

extern const Export jsonExport;
extern const Export csvExport;
extern const Export markdownExport;

} // namespace coreshield::bench
