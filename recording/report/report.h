// A recording in the formats that other programs open.
#pragma once

#include "recording/output_file.h"
#include "recording/report/comparison.h"

namespace coreshield::report {

/// Takes the output piece by piece, as that of a long recording does not fit in memory.
using Sink = std::function<void(std::string_view)>;

/// "CPU 3 for 10.0 s from 2026-03-01 14:02:07 +0100"
std::string coverageOf(const Digest& digest);
/// The same label and machine, which then need telling only once.
bool haveOneOrigin(const Digest& one, const Digest& other);

void writePage(const Digest& digest, const Sink& sink);
std::string pageOf(const Digest& before, const Digest& after);
/// One row for each CPU in each sample.
void writeCsv(const Digest& digest, const Sink& sink);
/// Chrome's JSON trace format, which Perfetto opens.
void writeTrace(const Digest& digest, const Sink& sink);

struct Format {
    OutputFormat file;
    void (*write)(const Digest& digest, const Sink& sink) = nullptr;
};

extern const Format pageFormat;
extern const Format csvFormat;
extern const Format traceFormat;

/// Replaces no file unless all are complete. Each is as private as the recording, since it tells as
/// much. `tell` hears of each earlier file that was replaced.
void save(const Digest& digest, const std::vector<std::pair<Path, Format>>& outputs,
          const std::function<bool()>& isCancelled, const Sink& tell);

} // namespace coreshield::report
