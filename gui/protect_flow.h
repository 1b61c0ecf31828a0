#pragma once

#include "gui/helper_link.h"

#include <QPointer>

class QWidget;

namespace coreshield {

class ProtectDialog;

/// Leads from a click to a request. Protecting takes one click, unless there is something to
/// decide.
class ProtectFlow : public QObject {
    Q_OBJECT

public:
    enum class Ask { IfNeeded, Always };

    ProtectFlow(HelperLink& link, QWidget* window);

    /// `workload` is admitted afterwards, unless it is 0.
    void start(const CpuSet& cpus, Pid workload, Ask ask);

Q_SIGNALS:
    /// The link's changeFinished() follows.
    void requested();
    void failed(const coreshield::Error& error);

private:
    void onPreview(const Result<Preview>& result);
    void openDialog();
    void request(const ProtectOptions& options, std::vector<Resident> kept);

    HelperLink& link_;
    QWidget* window_;
    QPointer<ProtectDialog> dialog_;
    std::optional<Ask> awaited_;
    CpuSet cpus_;
    Pid workload_ = 0;
};

} // namespace coreshield
