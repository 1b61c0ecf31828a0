#pragma once

#include "helper/protection/journal.h"

namespace coreshield {

/// The journal, together with its file.
class OpenJournal : public Journal {
public:
    explicit OpenJournal(Path file) : Journal(load(file)), file_(std::move(file)) {}

    void commit() const { save(file_); }
    /// For before an undo, which a full disk must not stand in the way of.
    void tryCommit() const;
    /// Appends to one of the journal's lists. If that cannot be saved, it throws and does not.
    void record(std::vector<Change>& changes, Change change) const;

    std::vector<TaskMask> captureMasks();
    /// These two bracket whatever may make the kernel reset masks.
    void expectDisturbance();
    void settleMasks();
    /// Settles the masks if they were disturbed, and commits in any case.
    void conclude();

private:
    Path file_;
};

} // namespace coreshield
