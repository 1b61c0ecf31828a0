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
        return isProtected
                   ? Treatment{.fix = tr("Release the core, and protect it again with this option: "
                                         "%1.")
                                          .arg(effect)}
                   : Treatment{.kind = Kind::Protect,
                               .button = tr("Protect with this op&tion…"),
                               .fix = tr("Protection has an option for it: %1.").arg(effect),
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
    static const QRegularExpression command(
        QStringLiteral("(?|\"((?:sudo|core-shieldctl) [^\"]*)\"|((?:echo \\S+ \\| )?sudo .*)$)"));
    const QString fix = qt(finding.fix);
    const auto match = command.match(fix);
    return {fix.isEmpty() ? Kind::None : Kind::Copy,
            match.hasMatch() ? tr("Cop&y the command") : tr("Cop&y"), fix,
            match.hasMatch() ? match.captured(1) : fix};
}

} // namespace coreshield
