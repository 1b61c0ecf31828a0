#pragma once

#include "helper/ebpf/loaded.h"
#include "helper/ebpf/start_watcher.h"
#include "helper/protection/protection_queue.h"
#include "helper/rules/accounts.h"
#include "helper/rules/rule_matching.h"

namespace coreshield {

/// Admits what the admit rules name, as it starts.
class RuleAdmitter {
public:
    /// Hears of each try to apply a rule. The problem is empty if it went well.
    using Listener = std::function<void(const Rule& rule, const std::string& problem)>;

    RuleAdmitter(EventLoop& loop, ProtectionQueue& queue, Listener listener);

    /// Attaches or detaches what `rules` need. That interrupts every CPU, so it goes before any is
    /// protected for them.
    void prepare(std::vector<Rule> rules);
    /// Queues a look at every process.
    void scan();
    void stop() { prepare({}); }

    Accounts& accounts() { return accounts_; }
    /// What this machine does not allow.
    std::vector<Note> unavailable() const { return present({starts_.whyNot, whyNoGate_}); }
    bool isIdle() const { return jobs_ == 0; }

private:
    void onAccountsChanged();
    void takeUids();
    void watchStarts();
    void guardExecs();
    void onExec();
    void admitAtExec(const ExecGate::Start& start, const std::function<void()>& letGo);
    void tick();
    /// With no PIDs, looks at every process, and checks each rule itself.
    void admit(std::set<Pid> pids);
    void post(const std::function<std::vector<Match>(Protector&)>& job,
              const std::function<void()>& done);
    /// The lasting CPUs, all protected ones, and who was withdrawn. A change can make a rule apply.
    using Circumstances = std::tuple<CpuSet, CpuSet, std::set<ProcessId>>;
    Circumstances circumstances() const;

    EventLoop& loop_;
    ProtectionQueue& queue_;
    Listener listener_;
    std::vector<Rule> rules_;
    std::shared_ptr<Backoff> backoff_ = std::make_shared<Backoff>(); // Only jobs touch it.
    std::shared_ptr<SweepPace> pace_ = std::make_shared<SweepPace>();
    Accounts accounts_;
    Loaded<StartWatcher> starts_;
    std::map<FileId, Path> gatedFiles_;
    std::shared_ptr<ExecGate> gate_;
    std::unique_ptr<EventLoop::Source> gateSource_;
    std::optional<Note> whyNoGate_;
    EventLoop::Source& timer_;
    std::set<Pid> started_;
    Circumstances scannedFor_; // At the last look at every process.
    bool scanDue_ = false;
    unsigned jobs_ = 0;
    unsigned ticks_ = 0;
};

} // namespace coreshield
