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
    /// With an `obstacle`, it shows that, and cannot be confirmed.
    ProtectDialog(const CpuSet& cpus, const QString& obstacle, QWidget* parent);

    void setPreview(const Preview& preview);
    void choose(const ProtectOptions& options);
    ProtectOptions options() const;
    /// The pinned tasks that are to be admitted.
    std::vector<PinnedTask> kept() const;

Q_SIGNALS:
    void optionsChanged();

private:
    void showResidents(const std::vector<PinnedTask>& pinnedTasks);

    Banner* warnings_;
    Card* residentCard_;
    OptionBoxes* options_;
    QVBoxLayout* changes_;
    QVBoxLayout* remaining_;

    std::vector<std::pair<PinnedTask, QCheckBox*>> residents_;
};

} // namespace coreshield
