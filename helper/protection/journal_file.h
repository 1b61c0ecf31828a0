#pragma once

#include "helper/protection/journal.h"

#include <atomic>

namespace coreshield {

/// The journal, together with its file.
class JournalFile : public Journal {
public:
    explicit JournalFile(Path file) : Journal(load(file)), file_(std::move(file)) {}

    void commit() const { save(file_); }
    /// For before an undo, which a full disk must not stand in the way of.
    void tryCommit() const;

    /// As the kernel's call, but it also works on a SCHED_DEADLINE thread.
    bool setAffinity(Pid tid, const CpuSet& cpus);

    std::vector<TaskMask> captureMasks();
    /// These two bracket whatever may make the kernel reset masks.
    void expectDisturbance();
    void settleMasks();
    /// Settles the masks if they were disturbed, and commits in any case.
    void conclude();
    /// How many have begun. Any thread may call this.
    std::uint64_t disturbances() const { return disturbances_; }

private:
    Path file_;
    std::atomic<std::uint64_t> disturbances_ = 0;
};

} // namespace coreshield
