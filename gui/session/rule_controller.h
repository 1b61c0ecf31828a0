#pragma once

#include "gui/session/session.h"

namespace coreshield {

/// The saved rules, read and changed through the helper.
class RuleController : public QObject {
    Q_OBJECT

public:
    /// With the reason if it failed.
    using Done = std::function<void(const std::optional<Error>&)>;

    explicit RuleController(Session& session) : session_(session) {}

    /// Empty until the first answer.
    const std::optional<Result<RuleReport>>& report() const { return report_; }
    /// Never asks for a password.
    void read();
    /// Adds, removes or replaces. A replacement that fails leaves the old rule in place.
    void change(const std::optional<Rule>& old, const std::optional<Rule>& wanted,
                const Done& done);

Q_SIGNALS:
    void changed();

private:
    void add(const Rule& rule, const Done& done);
    void remove(const Rule& rule, const Done& done);
    void replace(const Rule& old, const Rule& wanted, const Done& done);
    HelperLink::Done<RuleReport> thenReport(const Done& done);

    Session& session_;
    std::optional<Result<RuleReport>> report_;
    bool reading_ = false;
};

} // namespace coreshield
