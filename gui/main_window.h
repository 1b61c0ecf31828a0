#pragma once

#include "common/machine.h"
#include "gui/models/history.h"
#include "gui/protect_flow.h"

#include <QMainWindow>

class QBoxLayout;
class QPushButton;

namespace coreshield {

class Banner;
class CoreList;
class EventBanner;
class FiguresRow;
class IntruderCard;
class ProtectionBar;
class RateChart;
class TableCard;
class TaskModel;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// `workload` is a process to measure stolen time for, or 0 for whatever is admitted.
    MainWindow(const Machine& machine, const CpuSet& cpus, Pid workload = 0);

private:
    QBoxLayout* makeCharts();
    QBoxLayout* makeTables();
    void connectParts();

    void watch(Prompt prompt);
    void setWorkload(Pid pid, const QString& name);
    void toggleWorkload();
    const TaskUsage* selectedProgram() const;
    void beginChange();
    void protect(ProtectFlow::Ask ask);
    void allow(const Intruder& intruder);
    void showFailure(const Error& error);

    void onSample(const Sample& sample);
    void onStatus(const Status& status);
    void onLink(const std::optional<Error>& whyNot);
    void onChangeFinished(const std::optional<Error>& failure);

    void showCharts();
    void showTotals();
    void showProtection();
    void showNotices();
    void showWorkloadButton();

    Machine machine_;
    CoreList* cores_;
    ProtectionBar* protection_;
    Banner* failure_;
    Banner* notice_;
    EventBanner* events_;
    Banner* advice_;
    FiguresRow* figures_;
    std::array<RateChart*, 3> charts_{};
    TaskModel* taskModel_;

    TableCard* tasks_ = nullptr;
    IntruderCard* intruders_;
    QPushButton* workloadButton_;

    History history_;
    Status status_;
    std::optional<Error> whyNoEbpf_;
    bool busy_ = false;
    Pid workload_ = 0;
    QString workloadName_;
    QString runLine_;
    HelperLink link_;
    ProtectFlow flow_{link_, this};
};

} // namespace coreshield
