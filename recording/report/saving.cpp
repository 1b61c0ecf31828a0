#include "base/text.h"
#include "base/translation.h"
#include "recording/report/report.h"

#include <list>

namespace coreshield::report {

constexpr Format pageFormat{
    {CORE_SHIELD_TEXT("files", "a report of Core Shield's as a web page"),
     [](std::string_view start) { return html::isPageTitled(start, "Core Shield: "); },
     OutputFormat::Earlier::Replaced},
    writePage};

constexpr Format csvFormat{
    {CORE_SHIELD_TEXT("files", "a report of Core Shield's as a table"),
     [](std::string_view start) { return start.starts_with("time,seconds,cpu,interval_ns,"); },
     OutputFormat::Earlier::Replaced},
    writeCsv};

constexpr Format traceFormat{
    {CORE_SHIELD_TEXT("files", "a report of Core Shield's as a trace"),
     [](std::string_view start) {
         return start.starts_with(R"({"displayTimeUnit":"ns","traceEvents":[)") &&
                start.find(R"("args":{"name":"Machine"})") != std::string_view::npos;
     },
     OutputFormat::Earlier::Replaced},
    writeTrace};

void save(const Digest& digest, const std::vector<std::pair<Path, Format>>& outputs,
          const std::function<bool()>& isCancelled, const Sink& tell) {
    std::list<OutputFile> files;
    for (const auto& [name, format] : outputs) {
        OutputFile& file = files.emplace_back(name, format.file, digest.recording.access());
        format.write(digest, [&](std::string_view text) {
            if (isCancelled()) {
                throw Error(ErrorKind::Failed,
                            filled(translate("report", "Stopped before %1 was written."),
                                   printable(file.name().native())));
            }
            file.write(text);
        });
        file.sync();
    }
    for (OutputFile& file : files) {
        file.publish();
        if (!file.fateOfEarlier().empty()) {
            tell(file.fateOfEarlier());
        }
    }
}

} // namespace coreshield::report
