#include "gui/session/actions.h"

#include "base/rows.h"
#include "client/allow_plan.h"
#include "client/baseline.h"
#include "gui/models/command_line.h"
#include "gui/style/format.h"
#include "gui/widgets/option_boxes.h"
#include "gui/widgets/protect_dialog.h"
#include "system/self_placement.h"

#include <QPointer>

namespace coreshield {

Actions::Actions(Session& session, QWidget* window) : session_(session), window_(window) {
    connect(&session, &Session::ticked, this, &Actions::reap);
    connect(&session, &Session::stateChanged, this, [this] {
        if (summary_ && session_.activity() != Session::Activity::Change &&
            !session_.status().cpus.includes(summary_->cpus)) {
            summary_.reset();
        }
        checkBaseline();
    });
}

/// A baseline is of the workloads that the protection began with, and of no later one.
void Actions::checkBaseline() {
    if (!summary_ || !session_.isIdle()) {
        return;
    }
    QSet<QString> now;
    if (session_.workload() != 0) {
        now << QString::number(session_.workload());
    }
    for (const ProtectionStatus& protection : session_.status().protections) {
        for (const WorkloadStatus& workload : protection.workloads) {
            if (workload.cpus.intersects(summary_->cpus)) {
                now << qt(workload.label());
            }
        }
    }
    if (!summary_->workloads) {
        summary_->workloads = now;
    } else if (!summary_->workloads->contains(now)) {
        summary_->baseline = {};
    }
}

const ProtectionSummary* Actions::summary() const {
    return summary_ && summary_->cpus == session_.held() ? &*summary_ : nullptr;
}

bool Actions::begin(const CpuSet& releasing) {
    if (!session_.isIdle()) {
        return false;
    }
    Q_EMIT began();
    job_.before = session_.recent();
    job_.baseline = session_.held().empty() ? job_.before.total : CpuSample{};
    session_.setActivity(Session::Activity::Change, releasing);
    return true;
}

void Actions::end(const std::optional<Error>& failure) {
    const Job job = std::exchange(job_, {});
    session_.setActivity(Session::Activity::None);
    if (failure && job.hasProtected) {
        Q_EMIT failed(tr("The protection is in force, but your program is not on it. %1")
                          .arg(qt(failure->what())));
    } else if (failure) {
        Q_EMIT failed(qt(failure->what()));
    } else if (!job.news.isEmpty()) {
        Q_EMIT succeeded(job.news);
    }
}

void Actions::protect(Ask ask, const ProtectOptions& suggested) {
    if (begin()) {
        job_.suggested = suggested;
        if (session_.workload() != 0) {
            job_.workloads = {{.pid = session_.workload(), .cpus = session_.selection()}};
        }
        plan(ask);
    }
}

void Actions::toggle() {
    if (const CpuSet cpus = session_.held(); cpus.empty()) {
        protect(Ask::IfNeeded);
    } else {
        release(cpus);
    }
}

void Actions::release(const CpuSet& cpus) {
    if (begin(cpus)) {
        session_.link().call<CpuSet>(
            [this](const Result<CpuSet>& done) {
                session_.refreshStatus([=, this] { end(failureOf(done)); });
            },
            &Client::release, cpus, Prompt::IfNeeded);
    }
}

void Actions::withdraw(const WorkloadStatus& workload) {
    if (begin()) {
        job_.news = tr("Withdrew %1 from %2.").arg(qt(workload.label()), cpusText(workload.cpus));
        session_.link().call(
            [this](const Result<>& done) {
                session_.refreshStatus([=, this] { end(failureOf(done)); });
            },
            &Client::withdraw, workload.subject(), Prompt::IfNeeded);
    }
}

void Actions::put(ThreadId task, const QString& name, const std::optional<WorkloadName>& whole) {
    if (begin()) {
        job_.whole = whole;
        job_.news = tr("%1 now runs on %2.").arg(name, cpusText(session_.selection()));
        admitAfterProtecting({.pid = task.pid, .tid = task.tid, .cpus = session_.selection()});
    }
}

void Actions::putVm(const VirtualMachine& vm) {
    if (!begin()) {
        return;
    }
    if (const auto failure = failureOf(attempt(
            [&] { vm.placeOn(session_.selection(), session_.machineState().topology()); }))) {
        end(failure);
        return;
    }
    job_.whole = {WorkloadName::Kind::Vm, std::to_string(vm.pid)};
    job_.news = tr("Each vCPU of %1 now has a CPU of its own, within %2.")
                    .arg(qt(vm.name), cpusText(session_.selection()));
    admitAfterProtecting({.pid = vm.pid, .cpus = session_.selection()});
}

void Actions::launch(const QString& commandLine) {
    if (!begin()) {
        return;
    }
    try {
        const auto [name, words] = Command::parse(commandLine);
        job_.command = std::make_unique<LaunchedProgram>(name, words);
        // Release gives it this mask back, and the window's own avoids what is watched.
        SelfPlacement().sendHome(job_.command->pid());
        job_.news = tr("%1 now runs on %2.").arg(name, cpusText(session_.selection()));
        admitAfterProtecting({job_.command->pid(), 0, name.toStdString(), session_.selection()});
    } catch (const std::exception& exception) {
        end(Error::from(exception));
    }
}

void Actions::allow(const std::vector<Intruder>& intruders) {
    if (intruders.empty() || !begin()) {
        return;
    }
    std::optional<Result<AllowPlan>> latest; // Answers for the group if none of it runs.
    for (const Intruder& intruder : intruders) {
        const auto allowPlan = attempt([&] { return AllowPlan::of(intruder, session_.status()); });
        latest = latest.value_or(allowPlan);
        if (const auto running = allowPlan.valueOr({}).running) {
            job_.workloads.push_back(*running);
            job_.news = tr("%1 now runs on %2.").arg(qt(running->name), cpusText(running->cpus));
        }
    }
    if (job_.workloads.empty() && latest) {
        end(failureOf(*latest));
        if (latest->ok()) {
            Q_EMIT restartWanted(qt(intruders[0].targetName), qt(latest->value().program));
        }
    } else {
        request({});
    }
}

void Actions::admitAfterProtecting(const PinnedTask& workload) {
    job_.workloads = {workload};
    if (session_.workload() != workload.pid || workload.tid != 0) { // It is of a whole process.
        job_.baseline = {};
    }
    if (session_.workload() != 0 && (session_.workload() != workload.pid || workload.tid != 0)) {
        session_.setWorkload(0); // The figures are to be about what is admitted.
    }
    if (session_.status().isLasting(workload.cpus)) {
        request({});
    } else if (!job_.command && workload.tid == 0 && session_.held().empty() &&
               !job_.baseline.ownership() && !session_.whyNoEbpf()) {
        measureThenPlan(workload.pid);
    } else {
        plan(Ask::IfNeeded);
    }
}

/// Without a baseline there is no before and after, and it is protected all the same.
void Actions::measureThenPlan(Pid pid) {
    measuring_ = std::jthread([this, pid](const std::stop_token& stop) {
        const auto goOn =
            [this, baseline = attempt([&] { return measureBaseline(pid, stop); }).valueOr({})] {
                job_.baseline = baseline;
                plan(Ask::IfNeeded);
            };
        QMetaObject::invokeMethod(this, goOn, Qt::QueuedConnection);
    });
}

void Actions::plan(Ask ask) {
    session_.link().compute<Preview>(
        [=, this](const Result<Preview>& preview) {
            if (!preview.ok()) {
                end(failureOf(preview));
            } else {
                decide(ask, preview.value());
            }
        },
        [cpus = session_.target() | session_.held()] { return Preview::of(cpus, {}); });
}

void Actions::decide(Ask ask, Preview plan) {
    for (const PinnedTask& workload : job_.workloads) {
        std::erase_if(plan.pinnedTasks, [&](const PinnedTask& each) {
            return each.pid == workload.pid && (workload.tid == 0 || each.tid == workload.tid);
        });
    }
    job_.plan = std::move(plan);
    // Whoever has picked a workload has said which pinned task is to stay.
    const bool mustDecide =
        !job_.plan.warnings.empty() || (job_.workloads.empty() && !job_.plan.pinnedTasks.empty());
    if (ask == Ask::Always || mustDecide) {
        openDialog();
    } else {
        request({.cpus = job_.plan.cpus});
    }
}

void Actions::openDialog() {
    const CpuSet threads =
        session_.machine().oneThreadPerCore(job_.plan.cpus, session_.selection());
    const QPointer dialog =
        new ProtectDialog(job_.plan.cpus, threads, session_.obstacle(), window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setPreview(job_.plan);
    connect(&dialog->options(), &OptionBoxes::changed, this, [=, this] {
        session_.link().compute<Preview>(
            [=, this](const Result<Preview>& preview) {
                if (dialog && dialog->isVisible() && preview.ok()) {
                    job_.plan.changes = preview.value().changes;
                    job_.plan.settings = preview.value().settings;
                    job_.plan.remaining = preview.value().remaining;
                    job_.plan.warnings = preview.value().warnings;
                    dialog->setPreview(job_.plan);
                }
            },
            [cpus = dialog->cpus(), options = dialog->options().chosen()] {
                return Preview::of(cpus, options);
            });
    });
    connect(dialog, &QDialog::accepted, this, [=, this] {
        append(job_.workloads, dialog->kept());
        job_.plan.cpus = dialog->cpus();
        for (PinnedTask& workload : job_.workloads) { // It may have been meant for a sibling too.
            if (!job_.plan.cpus.includes(workload.cpus)) {
                workload.cpus = session_.machine().wholeCores(workload.cpus) & job_.plan.cpus;
            }
        }
        request({.cpus = job_.plan.cpus, .options = dialog->options().chosen()});
    });
    connect(dialog, &QDialog::rejected, this, [this] {
        job_.news.clear();
        end(std::nullopt);
    });
    dialog->options().choose(job_.suggested);
    window_->show(); // The tray can ask while the window is hidden.
    dialog->open();
}

void Actions::request(ProtectJob job) {
    std::ranges::transform(job_.workloads, std::back_inserter(job.workloads),
                           &PinnedTask::asWorkload);
    if (job_.whole) {
        job.workloads.front().name = *job_.whole;
    }
    session_.link().call<ProtectJob::Outcome>(
        [this](const Result<ProtectJob::Outcome>& done) {
            if (!done.ok()) {
                end(failureOf(done));
                return;
            }
            auto outcome = done.value();
            if (job_.command && outcome.admissions.front().ok()) {
                outcome.admissions.front() = attempt([this] {
                    job_.command->start();
                    Q_EMIT launchedChanged(*launched_.emplace_back(std::move(job_.command)));
                });
            }
            if (outcome.status) {
                job_.hasProtected = true;
                summary_ = {job_.plan.cpus, session_.selection(), job_.before, job_.baseline};
            }
            session_.refreshStatus([this, outcome] { conclude(outcome.failure()); });
        },
        protectAndAdmit, job, Prompt::IfNeeded);
}

void Actions::conclude(const std::optional<Error>& failure) {
    session_.restartRecent(); // A workload is off its core for a moment, between Protect and Admit.
    if (!job_.hasProtected) {
        end(failure);
        return;
    }
    session_.link().compute<QStringList>(
        [this, failure](const Result<QStringList>& changes) {
            if (summary_) {
                summary_->changes = changes.valueOr({});
            }
            end(failure);
        },
        [plan = job_.plan] { return ProtectionSummary::readBack(plan); });
}

void Actions::reap() {
    for (const auto& program : launched_) {
        const bool hadEnded = program->waitStatus().has_value();
        if (program->poll() && program == launched_.back()) {
            Q_EMIT launchedChanged(*program);
        }
        if (!hadEnded && program->waitStatus() == 0) {
            Q_EMIT succeeded(tr("%1 has finished. Its CPUs stay protected until you release them.")
                                 .arg(program->name()));
        } else if (!hadEnded && program->waitStatus()) {
            Q_EMIT failed(tr("%1 ended with %2.").arg(program->name(), program->endText()));
        }
    }
    const LaunchedProgram* latest = launched_.empty() ? nullptr : launched_.back().get();
    std::erase_if(launched_, [&](const auto& program) {
        return program.get() != latest && program->isOver();
    });
}

} // namespace coreshield
