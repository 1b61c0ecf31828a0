#pragma once

#include "helper/rules/rule_admitter.h"
#include "helper/rules/rule_store.h"

namespace coreshield {

/// Keeps the saved rules in effect, and follows edits of their file.
class RuleEngine {
public:
    RuleEngine(EventLoop& loop, ProtectionQueue& queue);

    /// Reads the file if it has changed, and queues what that calls for.
    void refresh();
    /// Each of these has `report()` up to date when it calls `done`: all that was queued has been
    /// carried out. The first throws if too many wait already.
    void review(const Worker::Completion& done);
    void add(const Rule& rule, const Worker::Completion& done);
    void remove(const Rule& rule, const Worker::Completion& done);

    /// Throws if there is no such rule.
    Rule numbered(std::uint32_t number);
    const RuleReport& report() const { return report_; }
    /// For the status.
    std::vector<Note> problems() const;
    bool isIdle() const { return rules_.empty() && jobs_ + writes_ == 0 && admitter_.isIdle(); }
    void stop();

private:
    void edit(Worker::Job job, const Worker::Completion& done);
    void makeReport(const Result<>& outcome, const Worker::Completion& done);
    void renewCopy();
    void releaseAbandoned();
    void retryProtecting();
    void protect(const Rule& rule);
    void tick();

    void noteProblem(const Rule& rule, const std::string& problem);
    std::string problemOf(const Rule& rule) const;

    ProtectionQueue& queue_;
    RuleStore store_;
    std::vector<Rule> rules_; // `problem` holds the latest failure.
    RuleReport report_;
    std::string circumstances_; // What decided whether the protect rules could apply.
    RuleAdmitter admitter_;
    EventLoop::Source& timer_;
    bool stopped_ = false;
    unsigned jobs_ = 0;
    unsigned reviews_ = 0;
    unsigned writes_ = 0; // Of the file or its copy.
};

} // namespace coreshield
