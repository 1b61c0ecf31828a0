#pragma once

#include "gui/models/protection_summary.h"
#include "gui/session/launched_program.h"
#include "gui/session/session.h"

class QWidget;

namespace coreshield {

/// Leads from a click to a change. Each takes one click, unless there is something to decide. While
/// one is under way, the session says so, and others are ignored.
class Actions : public QObject {
    Q_OBJECT

public:
    enum class Ask { IfNeeded, Always };

    Actions(Session& session, QWidget* window);

    /// Protects the selection, and keeps the session's workload there. The preview opens with
    /// `suggested` ticked.
    void protect(Ask ask, const ProtectOptions& suggested = {});
    /// Releases what the selection touches, or protects it if it is open.
    void toggle();
    /// The rest of their protection stays.
    void release(const CpuSet& cpus);
    /// These protect the selection first, unless it is protected until released. With `whole`,
    /// a unit or a container is admitted, of which `task` is a process.
    void put(ThreadId task, const QString& name, const std::optional<WorkloadName>& whole = {});
    void putVm(const VirtualMachine& vm);
    void launch(const QString& commandLine);
    void withdraw(const WorkloadStatus& workload);
    /// Admits those that still run.
    void allow(const std::vector<Intruder>& intruders);

    /// Null unless this window protected the selection.
    const ProtectionSummary* summary() const;

Q_SIGNALS:
    void began();
    void failed(const QString& explanation);
    void succeeded(const QString& news);
    /// The program that was started last has begun, printed or ended.
    void launchedChanged(const coreshield::LaunchedProgram& program);
    /// An intruder that was to be allowed has ended. `program` is its file, if that is known.
    void restartWanted(const QString& name, const QString& program);

private:
    struct Job {
        Totals::Sum before; // At the click.
        CpuSample baseline;
        Preview plan;
        ProtectOptions suggested;
        std::vector<PinnedTask> workloads;
        std::optional<WorkloadName> whole; // The VM, unit or container that the first stands for.
        std::unique_ptr<LaunchedProgram> command;
        QString news;
        bool hasProtected = false;
    };

    bool begin(const CpuSet& releasing = {});
    void end(const std::optional<Error>& failure);
    void admitAfterProtecting(const PinnedTask& workload);
    void measureThenPlan(Pid pid);
    void plan(Ask ask);
    void decide(Ask ask, Preview plan);
    void openDialog();
    void request(ProtectJob job);
    void conclude(const std::optional<Error>& failure);
    void checkBaseline();
    void reap();

    Session& session_;
    QWidget* window_;
    Job job_;
    std::optional<ProtectionSummary> summary_;
    std::vector<std::unique_ptr<LaunchedProgram>> launched_; // The latest last.
    std::jthread measuring_;
};

} // namespace coreshield
