#pragma once

#include "gui/session/session.h"
#include "gui/widgets/banner.h"
#include "tools/doctor/slowdown.h"

#include <deque>

namespace coreshield {

/// What has slowed the selected CPUs of late, although it stole no time from them.
class SlowdownBanner : public Banner {
    Q_OBJECT

public:
    /// It looks once a second, while `page` shows.
    SlowdownBanner(Session& session, const QWidget& page);

private:
    struct Reading {
        std::uint64_t monotonicNs = 0;
        doctor::Throttles throttles;
        doctor::Findings pace;
        std::optional<SmiCount> smis;
    };

    void look();
    void countSmis();
    void add(Reading reading);

    Session& session_;
    std::deque<Reading> readings_;
    std::optional<SmiCount> smis_;
    bool isReading_ = false;
    bool isCounting_ = false;
    bool hasSmiCounter_ = true;
};

} // namespace coreshield
