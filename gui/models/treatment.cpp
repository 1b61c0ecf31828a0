#include "gui/models/treatment.h"

#include "base/rows.h"
#include "base/translation.h"
#include "gui/style/format.h"

#include <QRegularExpression>

namespace coreshield {

Treatment Treatment::of(const doctor::Finding& finding, bool isProtected) {
    using Ids = std::initializer_list<std::string_view>;
    static const std::map<std::string, ProtectOption> options{
        {"governor", ProtectOption::Performance},
        {"frequency", ProtectOption::Performance},
        {"turbo", ProtectOption::NoTurbo},
        {"idle-states", ProtectOption::ShallowIdle},
        {"busy-sibling", ProtectOption::OfflineSibling}};
    const std::string& id = finding.id;
    if (const auto option = options.find(id); option != options.end() && !finding.fix.empty() &&
                                              finding.fix.find("cpupower") == std::string::npos) {
        const QString effect = qt(
            translate("options",
                      std::ranges::find(optionTexts, option->second, &OptionText::option)->effect));
        const QString caveat =
            id == "frequency" ? u' ' + qt(finding.fix).section(". ", 1) : QString();
        return isProtected
                   ? Treatment{Kind::Release, tr("Release &the core"),
                               tr("Release the core, and protect it again with this option: %1.")
                                       .arg(effect) +
                                   caveat}
                   : Treatment{.kind = Kind::Protect,
                               .button = tr("Protect with this op&tion…"),
                               .fix =
                                   tr("Protection has an option for it: %1.").arg(effect) + caveat,
                               .options = {option->second}};
    }
    if (finding.fix.find("core-shieldctl protect") != std::string::npos) {
        return {Kind::Protect, tr("Protec&t the core"), tr("Protect the whole core.")};
    }
    if (contains(Ids{"slow-core", "boot-cpu", "other-partition"}, id)) {
        return {Kind::SelectAnother, tr("&Select the recommended core"),
                id == "boot-cpu" ? tr("Choose another core.") : qt(finding.fix)};
    }
    if (id == "audit-unread") {
        return {Kind::ReadAudit, tr("Read &them"), tr("Read them, which changes nothing.")};
    }
    const QString fix = qt(finding.fix);
    for (const auto& [pattern, button] :
         {std::pair(R"re((?|"(sudo [^"]*)"|((?:echo \S+ \| )?sudo .*)$))re",
                    tr("Cop&y the command")),
          std::pair(R"re("(core-shieldctl [^"]*)")re", tr("Cop&y the command")),
          std::pair(R"(^Boot with ((?:\S+=\S+ ?)+)\.$)", tr("Cop&y the parameters"))}) {
        if (const auto match = QRegularExpression(pattern).match(fix); match.hasMatch()) {
            return {Kind::Copy, button, fix, match.captured(1)};
        }
    }
    return {fix.isEmpty() ? Kind::None : Kind::Copy, tr("Cop&y"), fix, fix};
}

} // namespace coreshield
