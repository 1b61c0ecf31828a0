#pragma once

#include "model/protect_options.h"

#include <QWidget>

class QCheckBox;
class QLabel;

namespace coreshield {

/// A check box for each option of a protection, with its cost beneath.
class OptionBoxes : public QWidget {
    Q_OBJECT

public:
    OptionBoxes();

    /// Turns off, with the reason, those that this machine cannot give `cpus`. `threads` are what
    /// offline-sibling would leave of them, if not all.
    void offerFor(const CpuSet& cpus, const std::optional<CpuSet>& threads = {});
    void choose(const ProtectOptions& options);
    ProtectOptions chosen() const;

Q_SIGNALS:
    void changed();

private:
    struct Choice {
        OptionText text;
        QCheckBox* box;
        QLabel* cost;
    };

    std::vector<Choice> choices_;
};

} // namespace coreshield
