#pragma once

#include "client/preview.h"

#include <QDialog>

class QCheckBox;
class QVBoxLayout;

namespace coreshield {

class Banner;
class Card;
class OptionBoxes;

/// What protecting would change and whom it would move, and the options that it can have.
class ProtectDialog : public QDialog {
    Q_OBJECT

public:
    /// `threads` take the place of `cpus` if their siblings are to go offline. With an `obstacle`,
    /// it shows that, and cannot be confirmed.
    ProtectDialog(const CpuSet& cpus, const CpuSet& threads, const QString& obstacle,
                  QWidget* parent);

    const CpuSet& cpus() const { return cpus_; }
    void setPreview(const Preview& preview);
    OptionBoxes& options() const { return *options_; }
    /// The pinned tasks that are to be admitted.
    std::vector<PinnedTask> kept() const;

private:
    CpuSet cpus_;
    Banner* warnings_;
    Card* pinnedCard_;
    OptionBoxes* options_;
    QVBoxLayout* changes_;
    QVBoxLayout* remaining_;
    std::vector<std::pair<PinnedTask, QCheckBox*>> pinned_;
};

} // namespace coreshield
