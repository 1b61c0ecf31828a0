#pragma once

#include "client/suspended_command.h"
#include "gui/models/protection_summary.h"
#include "gui/session/session.h"

class QWidget;

namespace coreshield {

class ProtectDialog;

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
    /// Releases the selected cores, and leaves the rest of their protection.
    void shrink();
    /// These protect the selection first, unless it is protected until released.
    void put(ThreadId task, const QString& name);
    /// For a unit or a container, of which `pid` is a process.
    void put(const WorkloadName& whole, Pid pid, const QString& name);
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
    /// An intruder that was to be allowed has ended. `program` is its file, if that is known.
    void restartWanted(const QString& name, const QString& program);

private:
    struct Job {
        Totals::Sum before; // At the click.
        Preview plan;
        ProtectOptions suggested;
        std::vector<PinnedTask> workloads;
        std::optional<WorkloadName> whole; // The VM, unit or container that the first stands for.
        std::unique_ptr<SuspendedCommand> command;
        QString news;
        bool hasProtected = false;
    };

    bool begin(const CpuSet& releasing = {});
    void end(const std::optional<Error>& failure);
    void release(const CpuSet& cpus);
    void admitAfterProtecting(const PinnedTask& workload);
    void plan(Ask ask);
    void decide(Ask ask, Preview plan);
    void openDialog();
    void request(ProtectJob job);
    void conclude(const std::optional<Error>& failure);
    void reap();

    Session& session_;
    QWidget* window_;
    Job job_;
    std::optional<ProtectionSummary> summary_;
    std::map<Pid, QString> launched_;
};

} // namespace coreshield
