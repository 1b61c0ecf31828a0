#pragma once

#include "common/preview.h"
#include "dbus/feed.h"

#include <QObject>
#include <deque>
#include <mutex>
#include <thread>

namespace coreshield {

/// The window's end of a Feed. The Feed has a thread of its own, so that neither the bus nor a
/// password prompt nor a long read of /proc can hold up the window.
class HelperLink : public QObject {
    Q_OBJECT

public:
    explicit HelperLink(QObject* parent = nullptr);

    void watch(const CpuSet& cpus, Pid workload, Prompt prompt);
    void preview(const CpuSet& cpus, const ProtectOptions& options);
    /// Then admits `workloads`.
    void protect(const CpuSet& cpus, const ProtectOptions& options,
                 std::vector<Resident> workloads);
    void admit(const Resident& workload);
    void release(const CpuSet& cpus);

Q_SIGNALS:
    void sampled(const coreshield::Sample& sample);
    void statusChanged(const coreshield::Status& status);
    void intrudersChanged(const coreshield::IntruderReport& report);
    /// Why there are no eBPF samples; empty if there are.
    void linkChanged(const std::optional<coreshield::Error>& whyNot);
    void previewed(const coreshield::Result<coreshield::Preview>& preview);
    /// Once for each protect(), admit() and release().
    void changeFinished(const std::optional<coreshield::Error>& failure);

private:
    using Command = std::function<void(Feed&)>;

    void post(Command command);
    void postChange(std::function<void(Client&)> change);
    /// Those after a failure are still tried, unless it was one of authorization.
    void admitEach(Client& client, std::vector<Resident> workloads, const Result<>& soFar);
    void serve(const std::stop_token& stop);
    template <class Value>
    std::function<void(const Value&)> relay(void (HelperLink::*signal)(const Value&));
    template <class Value>
    void finish(const Result<Value>& result);

    std::mutex mutex_;
    std::deque<Command> commands_;
    Doorbell doorbell_;
    std::jthread thread_;
};

} // namespace coreshield
